//! A hook installed through `cargo xtask` starts the tool that way.

use super::clone::RAN;
use crate::support::{World, XTASK, eventually};
use std::fs::File;

/// The repository's path has a space in it. Its xtask hands over to the binary under test, which
/// spares us compiling the crate again; the second tier does that.
fn with_alias() -> World {
    let mut world = World::published();
    let moved = world.dir.join("my repo");
    std::fs::rename(&world.repo, &moved).unwrap();
    world.repo = moved;
    world.git(&["remote", "set-url", "origin", world.dir.join("remote.git").to_str().unwrap()]);
    let main = format!(
        "use std::os::unix::process::CommandExt;\nfn main() {{\n\
         assert!(std::env::var_os(\"GIT_DIR\").is_none());\n\
         panic!(\"{{}}\", std::process::Command::new({XTASK:?}).args(std::env::args().skip(1)).exec());\n}}"
    );
    world.commit(
        "Add an xtask",
        &[
            (".gitignore", "target\nCargo.lock\n"),
            (".cargo/config.toml", "alias.xtask = 'run --quiet --package xtask --'"),
            ("Cargo.toml", "workspace = { members = ['xtask'], resolver = '2' }"),
            ("xtask/Cargo.toml", "package = { name = 'xtask', edition = '2021' }"),
            ("xtask/src/main.rs", &main),
            ("nested/Cargo.toml", "[workspace]"),
        ],
    );
    world.sh("git push -q origin main; cd xtask/src; cargo xtask hook install").exits(0);
    world.branch("red", "main", "broken");
    world
}

#[test]
fn it_works_from_a_subdirectory_a_nested_workspace_and_a_linked_worktree() {
    let world = with_alias();
    assert_eq!(world.text_of(".git/hooks/pre-push"), include_str!("../../../../scripts/pre-push"));
    world.git(&["worktree", "add", "--quiet", "../linked", "red"]);
    for dir in ["xtask/src", "nested", "../linked/nested"] {
        world.sh(&format!("cd {dir}; git push origin red")).exits(1).says(RAN);
    }
    world.write("xtask/src/main.rs", "does not compile");
    world.push("origin red").exits(1).says("did not build or start");
}

#[test]
fn the_wait_for_another_builds_lock_is_visible() {
    let world = with_alias();
    let lock = File::open(world.repo.join("target/debug/.cargo-lock")).unwrap();
    lock.lock().unwrap();
    let log = File::create(world.dir.join("log")).unwrap();
    let mut git = world.command("git");
    git.args(["push", "origin", "main:copy"]).stdout(log.try_clone().unwrap()).stderr(log);
    let mut push = git.spawn().unwrap();
    eventually("the notice", || world.text_of("../log").contains("wait for the lock"));
    lock.unlock().unwrap();
    assert!(push.wait().unwrap().success(), "{}", world.text_of("../log"));
}
