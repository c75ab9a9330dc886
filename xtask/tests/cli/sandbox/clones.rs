//! Partial and shallow clones get what they lack from their remote, and are not written.

use crate::support::boundary::{Boundary, fingerprint};
use crate::support::terminal::on_terminal;
use crate::support::{Run, World};

const SHOW_BASE: &str = "git show BASE:dir/sub/a BASE:dir/b; git diff --name-only BASE";
const SHOWN: &str = "old a\nold b\ndir/b\ndir/sub/a\n";

/// A clone of `topic`. Both it and `main` have moved on since they parted.
fn clone_with(options: &str, distance: usize) -> World {
    let mut world = World::with_change(
        &[("dir/sub/a", "old a\n"), ("dir/b", "old b\n")],
        &[("dir/sub/a", "new a\n"), ("dir/b", "new b\n")],
    );
    let script = format!(
        "for n in $(seq {distance}); do git commit -q --allow-empty -m $n; done
        git checkout -q main; echo later >dir/b; git commit -qam Later
        git config uploadpack.allowFilter true
        git clone -q {options} -b topic \"file://$PWD\" ../clone"
    );
    world.sh(&script).exits(0);
    world.repo = world.dir.join("clone");
    world
}

fn show_base(world: &World, base: &str) -> Run {
    Boundary::namespace().run(world, &["exec", "--against", base, "--", "sh", "-c", SHOW_BASE])
}

#[test]
fn what_a_clone_lacks_comes_in_few_fetches_and_the_clone_is_not_written() {
    for (options, distance, base, fetches) in [
        ("", 1, "origin/main", 0),
        ("--filter=blob:none", 1, "origin/main", 1),
        // The first is for the default branch's config.
        ("--filter=tree:0", 1, "origin/main", 3),
        ("--filter=blob:none --sparse", 1, "origin/main", 1),
        ("--depth=9 --no-single-branch", 1, "origin/main", 0),
        ("--depth=1 --no-single-branch", 1, "origin/main", 2),
        ("--depth=1 --no-single-branch", 70, "origin/main", 3),
        ("--depth=1", 1, "main", 3),
        ("--depth=1 --filter=tree:0", 1, "origin/main", 3),
    ] {
        let world = clone_with(options, distance);
        let before = fingerprint(&world);
        let run = show_base(&world, base).exits(0);
        assert_eq!(run.stdout, SHOWN, "{options}");
        assert_eq!(run.stderr.matches("fetching").count(), fetches, "{options}: {run:?}");
        assert!(fingerprint(&world) == before, "{options}");
        world.assert_no_leftovers();
    }
}

#[test]
fn a_remote_that_cannot_filter_serves_a_shallow_clone() {
    let world = clone_with("--depth=1", 1);
    world.sh("git -C ../repo config uploadpack.allowFilter false").exits(0);
    assert_eq!(show_base(&world, "main").exits(0).stdout, SHOWN);
    show_base(&world, "mian").exits(2).says("`mian` is not a commit");
}

#[test]
fn the_settings_that_apply_in_the_checkout_lead_to_the_remote() {
    let world = clone_with("--filter=blob:none", 1);
    let script = r#"git config -f ~/work url."$(git remote get-url origin)".insteadOf work:shop
        git config --global includeIf.gitdir:"$PWD/".path work; git remote set-url origin work:shop"#;
    world.sh(script).exits(0);
    assert_eq!(show_base(&world, "origin/main").exits(0).stdout, SHOWN);
}

#[test]
fn a_remote_that_would_ask_for_a_password_is_an_error_that_names_it() {
    for options in ["--filter=blob:none", "--depth=1 --no-single-branch"] {
        let world = clone_with(options, 1);
        world
            .program("ssh", "read -r word </dev/tty && echo it-asked >&2; echo locked >&2; exit 1");
        world.git(&["remote", "set-url", "origin", "ssh://shop.test/shop"]);
        world.git(&["config", "ssh.variant", "ssh"]);
        let args = ["exec", "--backend=namespace", "--against=origin/main", "--", "true"];
        let (status, shown) = on_terminal(&world, &args, "word\n");
        assert_eq!(status, 125, "{shown}");
        assert!(shown.contains("locked") && shown.contains("git ls-remote origin"), "{shown}");
        assert!(!shown.contains("it-asked"), "{shown}");
    }
}

#[test]
fn the_default_branch_s_settings_are_fetched_for_approval() {
    let config = |text| [(".cargo/observe.toml", text)];
    for filter in ["blob:none", "tree:0"] {
        let mut world = World::with_change(&config("sandbox.allow_hosts = ['a.test']"), &[]);
        world.git(&["checkout", "--quiet", "main"]);
        world.commit("Explain", &config("# Why.\nsandbox.allow_hosts = ['a.test']"));
        world.git(&["config", "uploadpack.allowFilter", "true"]);
        world.sh(&format!("git clone -q --filter={filter} -b topic file://$PWD ../clone")).exits(0);
        world.repo = world.dir.join("clone");
        Boundary::namespace().exec(&world, "true").exits(0).never_says("approval");
        world.assert_no_leftovers();
    }
}
