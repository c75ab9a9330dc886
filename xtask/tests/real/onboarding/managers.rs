//! The lines that `hook install` prints, under the programs that they are for.

use super::clone::RAN;
use crate::support::World;

fn lines_to_add(world: &World) -> String {
    let state = "find .git/hooks .husky -type f 2>/dev/null | sort | xargs cksum";
    let before = world.sh(state).stdout;
    let run = world.xtask(&["hook", "install"]).exits(0).says("nothing was changed");
    assert_eq!(world.sh(state).stdout, before);
    run.stdout.split("\n\n").nth(1).unwrap().trim_end().to_owned() + "\n"
}

/// Commits the manager's files, then pushes a red and a green branch from `main`.
#[track_caller]
fn guards_pushes(world: &World) {
    world.commit("Add the hook", &[]);
    world.push("--no-verify -u origin main").exits(0);
    world.xtask(&["hook", "install"]).exits(0).says("set up already");
    world.branch("red", "main", "broken");
    world.branch("green", "main", "fine");
    world.push("origin red").exits(1).says(RAN);
    world.push("origin green").exits(0);
    assert_eq!(world.remote_refs(), "green main");
}

#[test]
fn husky_runs_us_and_its_own_commands_with_every_ref() {
    let world = World::published();
    world.sh("husky").exits(0);
    world.write(".husky/pre-push", &(lines_to_add(&world) + "cat > ../seen\n"));
    world.sh("husky").exits(0);
    guards_pushes(&world);
    world.push("origin main:one main:two").exits(0);
    assert_eq!(world.text_of("../seen").lines().count(), 2);
}

#[test]
fn lefthook_runs_us() {
    let world = World::published();
    world.write("lefthook.yml", "pre-push: {commands: {other: {run: 'true'}}}");
    world.sh("lefthook install").exits(0);
    let printed = world.xtask(&["hook", "install"]).says(".lefthook/pre-push/observe").stdout;
    world.write(".lefthook/pre-push/observe", printed.split("\n\n").nth(3).unwrap());
    world.write("lefthook.yml", &lines_to_add(&world));
    world.sh("lefthook install").exits(0);
    guards_pushes(&world);
}

#[test]
fn pre_commit_runs_us() {
    let world = World::published();
    world.write(".pre-commit-config.yaml", "repos: []\n");
    world.sh("pre-commit install --hook-type pre-push").exits(0);
    world.write(".pre-commit-config.yaml", &format!("repos:\n{}", lines_to_add(&world)));
    guards_pushes(&world);

    world.xtask(&["hook", "install", "--chain"]).exits(0).says("runs first");
    world.branch("second", "main", "also-fine");
    world.push("origin second red").exits(1).says("break tests");
}

#[test]
fn pre_commit_keeps_running_a_hook_that_was_installed_before_its_own() {
    let world = World::published();
    world.commit("Add a config", &[(".pre-commit-config.yaml", "repos: []\n")]);
    let world = world.hooked();
    world.sh("pre-commit install --hook-type pre-push").exits(0);
    world.branch("red", "main", "broken");
    world.push("origin red").exits(1).says("break tests");
}

#[test]
fn lfs_still_uploads_every_pushed_branchs_files() {
    let world = World::published();
    world.sh("git lfs install --local; git lfs track '*.bin'").exits(0);
    world.git(&[
        "remote",
        "set-url",
        "origin",
        &format!("file://{}/remote.git", world.dir.display()),
    ]);
    world.commit("Track", &[]);
    let theirs = world.text_of(".git/hooks/pre-push");
    let world = world.hooked();
    world.branch("one", "main", "one.bin");
    world.branch("two", "main", "two.bin");
    world.push("origin one two").exits(0).says(RAN);
    assert_eq!(world.sh("find ../remote.git/lfs/objects -type f").stdout.lines().count(), 2);
    world.xtask(&["hook", "uninstall"]).exits(0);
    assert_eq!(world.text_of(".git/hooks/pre-push"), theirs);
}
