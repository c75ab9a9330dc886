//! The guest gets exactly the tree under test, from any kind of checkout.

use crate::support::boundary::{Boundary, fingerprint};
use crate::support::{Run, World};

fn exec(world: &World, flags: &[&str], script: &str) -> Run {
    Boundary::namespace()
        .run(world, &[&["exec"], flags, &["--", "sh", "-ec", script]].concat())
        .exits(0)
}

#[test]
fn export_attributes_have_no_effect_and_odd_files_arrive() {
    let world = World::new();
    let attributes = "tests export-ignore\nversion export-subst\n";
    world
        .sh(r#"ln -s /nowhere link; printf x >"$(printf 'new\nline \377')"; printf y >./-rf"#)
        .exits(0);
    let long = format!("{}/file", "d".repeat(200));
    world.commit(
        "Start",
        &[
            (".gitattributes", attributes),
            ("tests/t", "#!/bin/sh\necho ran\n"),
            ("version", "$Format:%H$\n"),
            (&long, "z"),
        ],
    );
    let script = r#"tests/t; cat version; readlink link; cat new* ./-rf d*/file; stat -c ' %a' tests/t version; git status --short"#;
    assert_eq!(exec(&world, &[], script).stdout, "ran\n$Format:%H$\n/nowhere\nxyz 755\n 644\n");
}

#[test]
fn each_selector_picks_its_own_tree_and_none_writes_to_the_repository() {
    let world = World::with_change(
        &[("a", "base\n"), (".gitignore", "ignored\n")],
        &[("a", "committed\n")],
    );
    world.sh("echo staged >a; git add a; echo unstaged >a; touch new ignored intended; git add -N intended").exits(0);
    let before = fingerprint(&world);
    for (flags, expected) in [
        (&[][..], "staged\na\n"),
        (&["--against", "main"], "committed\na\n"),
        (&["--rev", "main"], "base\na\n"),
        (&["--worktree"], "unstaged\na\nintended\nnew\n"),
    ] {
        assert_eq!(
            exec(&world, flags, "cat a; ls; git diff --exit-code HEAD").stdout,
            expected,
            "{flags:?}"
        );
    }
    assert_eq!(fingerprint(&world), before);
}

#[test]
fn the_default_base_is_the_upstream_then_the_remote_default_branch() {
    let mut world = World::with_change(&[("a", "")], &[("b", "")]);
    world.sh("git checkout -q main; git clone -q . ../clone").exits(0);
    world.commit("Move on", &[("later", "")]);
    world.repo = world.dir.join("clone");
    world.sh("git fetch -q; git checkout -q topic").exits(0);
    world.commit("Unpushed", &[("c", "")]);
    assert_eq!(exec(&world, &[], "git diff --name-only BASE HEAD").stdout, "c\n");
    world.git(&["checkout", "--quiet", "--detach"]);
    assert_eq!(exec(&world, &[], "git diff --name-only origin/main HEAD").stdout, "b\nc\n");
}

#[test]
fn shallow_clones_worktrees_and_subdirectories_work() {
    let mut world = World::with_change(&[("sub dir/a", "1\n")], &[("sub dir/a", "2\n")]);
    world.sh("git clone -q --depth 1 \"file://$PWD\" ../shallow; git worktree add -q --detach ../linked").exits(0);
    for checkout in ["shallow", "linked"] {
        world.repo = world.dir.join(checkout).join("sub dir");
        assert_eq!(
            exec(&world, &[], "cat */a; git log --format=%s").stdout,
            "2\nEdit\n",
            "{checkout}"
        );
    }
    world.observe(&["main", "--gate", "--", "grep", "2", "a"]).exits(0);
}

#[test]
fn git_describe_agrees_with_the_checkout_across_merges() {
    let world = World::new();
    world.commit("Root", &[("a", "")]);
    world
        .sh("git branch side; git commit -q --allow-empty -m tagged; git tag -a v1.0 -m v1")
        .exits(0);
    world.sh("git checkout -q side; git commit -q --allow-empty -m side; git checkout -q main; git merge -q side -m merge").exits(0);
    world.sh("git tag light; git commit -q --allow-empty -m last").exits(0);
    let script = "git describe --dirty; git describe --tags; git rev-parse HEAD";
    assert_eq!(exec(&world, &[], script).stdout, world.sh(script).stdout);
}

#[test]
fn sha256_repositories_work() {
    let world = World::new();
    world.sh("rm -rf .git; git init -q --object-format=sha256").exits(0);
    let commit = world.commit("Start", &[("a", "")]);
    assert_eq!(exec(&world, &[], "git rev-parse HEAD").stdout.trim(), commit);
}

#[test]
fn a_submodule_arrives_at_its_pinned_commit_or_is_named() {
    let mut world = World::new();
    world
        .sh("git init -q ../lib; cd ../lib; echo pinned >data; git add .; git commit -qm one")
        .exits(0);
    world.sh("git submodule -q add ../lib vendor/lib; git commit -qm add; echo later >vendor/lib/data; git -C vendor/lib commit -qam two").exits(0);
    assert_eq!(exec(&world, &[], "cat vendor/lib/data; git status --short").stdout, "pinned\n");

    world.sh("git clone -q . ../clone").exits(0);
    world.repo = world.dir.join("clone");
    let run = world
        .observe(&["--", "cat", "vendor/lib/data"])
        .exits(125)
        .says("submodules are not on disk");
    assert_eq!(
        run.blames("cat", "ENVIRONMENT_ISSUE", true)["evidence"]["outside_cause"]["name"],
        "vendor/lib"
    );
}

#[test]
fn lfs_content_on_disk_arrives_and_a_bare_pointer_is_named() {
    let world = World::new();
    let pointer = |digit: &str| {
        format!(
            "version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 5\n",
            digit.repeat(64)
        )
    };
    world.commit(
        "Start",
        &[
            ("p/.gitattributes", "*.bin filter=lfs\n"),
            ("p/here.bin", &pointer("a")),
            ("p/away.bin", &pointer("b")),
        ],
    );
    world.write(format!(".git/lfs/objects/aa/aa/{}", "a".repeat(64)), "bytes");
    let run = exec(&world, &[], "cat p/here.bin").says("only pointers: p/away.bin.");
    assert_eq!(run.stdout, "bytes");
    world.observe(&["--", "sh", "-c", "head -1 p/away.bin; exit 1"]).blames(
        "",
        "ENVIRONMENT_ISSUE",
        true,
    );
}

#[test]
fn stdin_and_binary_output_pass_through() {
    let world = World::with_change(&[], &[]);
    let bytes: Vec<u8> = (0..3_000_000u32).map(|index| (index % 251) as u8).collect();
    std::fs::write(world.dir.join("input"), &bytes).unwrap();
    let input = std::fs::File::open(world.dir.join("input")).unwrap();
    let output = Boundary::namespace()
        .command(&world, &["exec", "--", "cat"])
        .stdin(input)
        .output()
        .unwrap();
    assert!(output.status.success() && output.stdout == bytes);
}

#[test]
fn the_base_has_the_empty_submodule_that_the_change_removed() {
    let world = World::new();
    let link = format!("160000,{},sub", "1".repeat(40));
    world.sh(&format!("mkdir sub; git update-index --add --cacheinfo {link}")).exits(0);
    world.commit("Start", &[("a", "")]);
    world.sh("git rm -q sub; git commit -qm Remove").exits(0);
    let run = world.observe(&["HEAD~1", "--gate=change", "--", "test", "-d", "sub"]).exits(1);
    assert_eq!(run.entry("")["evidence"]["base"], "passes");
}
