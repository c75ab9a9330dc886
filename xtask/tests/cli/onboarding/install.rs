//! The hook's file, beside whatever was there.

use super::clone::RAN;
use crate::support::World;

const HOOK: &str = ".git/hooks/pre-push";
const RECORDER: &str = "#!/bin/sh\necho \"$1\" > ../seen\ncat >> ../seen\ntest ! -e ../veto\n";

#[test]
fn an_existing_hook_gets_every_ref_keeps_its_veto_and_is_put_back() {
    let world = World::published();
    world.write(HOOK, RECORDER);
    let world = world.hooked();
    world.xtask(&["hook", "install"]).exits(0).says("installed already");
    world.branch("red", "main", "broken");
    world.push("origin main:copy red").exits(1).says(RAN);
    let seen = world.text_of("../seen");
    assert!(seen.starts_with("origin\n") && seen.lines().count() == 3, "{seen}");

    world.write("../veto", "");
    world.push("origin main:copy").exits(1);
    world.xtask(&["hook", "uninstall"]).exits(0).says("put back");
    world.xtask(&["hook", "uninstall"]).exits(0).says("not installed");
    assert_eq!(world.text_of(HOOK), RECORDER);
    assert_eq!(world.sh("ls .git/hooks | grep -v sample").stdout, "pre-push\n");
}

#[test]
fn a_linked_hook_that_goes_by_its_name_still_works() {
    let world = World::published();
    world.write(".git/hooks/all", "#!/bin/sh\nbasename \"$0\" > ../seen\n");
    world.sh("ln -s all .git/hooks/pre-push").exits(0);
    let world = world.hooked();
    world.push("origin main:copy").exits(0);
    assert_eq!(world.text_of("../seen"), "pre-push\n");
    world.xtask(&["hook", "uninstall"]).exits(0);
    assert!(world.repo.join(HOOK).is_symlink());
}

#[test]
fn a_hook_that_replaced_ours_is_never_overwritten() {
    let world = World::published();
    world.write(HOOK, RECORDER);
    let world = world.hooked();
    world.write(HOOK, "#!/bin/sh\necho newer\n");
    world.xtask(&["hook", "install"]).exits(2).says("merge the two");
    world.xtask(&["hook", "uninstall"]).exits(0);
    assert!(world.text_of(HOOK).contains("newer"));
    assert_eq!(world.text_of(".git/hooks/pre-push.before-observe"), RECORDER);
}

#[test]
fn the_hook_goes_where_core_hooks_path_points() {
    let world = World::published();
    world.branch("red", "main", "broken");
    world.git(&["config", "core.hooksPath", "my hooks"]);
    std::fs::create_dir_all(world.repo.join("deep")).unwrap();
    world.xtask(&["-C", "deep", "hook", "install"]).exits(0);
    world.push("origin red").exits(1).says(RAN);
    world.git(&["config", "core.hooksPath", "/dev/null"]);
    world.xtask(&["hook", "install"]).exits(2).says("no directory");
}

#[test]
fn a_directory_that_all_repositories_share_affects_only_those_that_asked() {
    let (one, other) = (World::published(), World::published());
    let shared = one.dir.join("hooks");
    for world in [&one, &other] {
        world.git(&["config", "--global", "core.hooksPath", shared.to_str().unwrap()]);
        world.branch("red", "main", "broken");
    }
    let is_blocked = |world: &World| world.push("--dry-run origin red").status != 0;
    let one = one.hooked();
    assert!(is_blocked(&one) && !is_blocked(&other));
    let other = other.hooked();
    one.xtask(&["hook", "uninstall"]).exits(0);
    assert!(!is_blocked(&one) && is_blocked(&other));
    other.xtask(&["hook", "uninstall"]).exits(0);
    assert!(!shared.join("pre-push").exists());
}

#[test]
fn a_managers_files_are_left_alone() {
    for (path, said) in [
        (".husky/pre-commit", "belongs to husky"),
        ("lefthook.yml", "use_stdin: true"),
        (".pre-commit-config.yaml", "stages: [pre-push]"),
    ] {
        let world = World::new();
        world.commit("Start", &[(path, "")]);
        world.xtask(&["hook", "install"]).exits(0).says(said);
        assert!(!world.repo.join(HOOK).exists() && world.git(&["status", "--short"]).is_empty());
    }
}

#[test]
fn the_lines_for_a_committed_hook_leave_it_the_refs() {
    let world = World::published();
    world.commit("Add a hook", &[("hooks/pre-push", RECORDER)]);
    world.git(&["config", "core.hooksPath", "hooks"]);
    let run = world.xtask(&["hook", "install"]).exits(0).says("belongs to the repository");
    let lines = run.stdout.split("\n\n").nth(1).unwrap();
    world.write("hooks/pre-push", &RECORDER.replacen('\n', &format!("\n{lines}\n"), 1));
    world.xtask(&["hook", "install"]).exits(0).says("set up already");
    world.push("origin main main:copy").exits(0).says(RAN);
    assert_eq!(world.text_of("../seen").lines().count(), 3);
}

#[test]
fn a_missing_binary_or_a_garbled_list_blocks() {
    let world = World::published().hooked();
    let hook = world.text_of(HOOK);
    world.write(HOOK, &hook.replace(crate::support::XTASK, "/no/such/xtask"));
    world.push("origin main:copy").exits(1).says("did not build or start");
    let by_hand = format!("echo nonsense | '{}' hook run", crate::support::XTASK);
    world.sh(&by_hand).exits(2).says("not a pushed ref");
}
