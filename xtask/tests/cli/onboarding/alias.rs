//! A hook installed through `cargo xtask` runs a copy of the tool, and never cargo.

use super::clone::RAN;
use crate::support::{World, XTASK};

/// The repository's path has a space in it. Its xtask hands over to the binary under test, which
/// spares us compiling the crate again; the second tier does that.
pub fn with_alias() -> World {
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
            (".cargo/config.toml", "alias.xtask = 'run --package xtask --'"),
            ("Cargo.toml", "workspace = { members = ['xtask'], resolver = '2' }"),
            ("xtask/Cargo.toml", "package = { name = 'xtask', edition = '2021' }"),
            ("xtask/src/main.rs", &main),
            ("nested/Cargo.toml", "[workspace]"),
        ],
    );
    world.push("origin main").exits(0);
    world.branch("red", "main", "broken");
    world
}

fn hooked_through_alias() -> World {
    let world = with_alias();
    world.sh("cd xtask/src; cargo xtask hook install").exits(0).says("Compiling xtask");
    world
}

#[test]
fn it_works_from_a_subdirectory_a_nested_workspace_and_a_linked_worktree() {
    let world = hooked_through_alias();
    assert_eq!(world.text_of(".git/hooks/pre-push"), include_str!("../../../../scripts/pre-push"));
    world.git(&["worktree", "add", "--quiet", "../linked", "red"]);
    for dir in ["xtask/src", "nested", "../linked/nested"] {
        world.sh(&format!("cd {dir}; git push origin red")).exits(1).says(RAN);
    }
}

#[test]
fn no_branch_is_compiled_and_one_older_than_the_tool_can_be_pushed() {
    let world = hooked_through_alias();
    let mark = world.dir.join("compiled");
    world.git(&["checkout", "--quiet", "-b", "stranger"]);
    let script = format!("fn main() {{ std::fs::write({mark:?}, \"\").unwrap() }}");
    world.commit("Add a build script", &[("xtask/build.rs", &script)]);
    world.push("origin stranger").exits(0).says(RAN).says("stale").says("cargo xtask hook install");
    assert!(!mark.exists());
    // The control: the alias does run that script.
    world.sh("cargo xtask hook install").exits(0);
    assert!(mark.exists());
    world.push("origin stranger:copy").exits(0).never_says("stale");

    world.git(&["checkout", "--quiet", "-b", "old", "main~"]);
    world.sh("echo fix >fix; git add fix; git commit -qm Fix").exits(0);
    world.push("origin old").exits(0).says(RAN).never_says("stale");
}

#[test]
fn the_copy_outlives_an_installed_binary_and_says_when_that_has_changed() {
    let world = World::published();
    world.sh(&format!("install '{XTASK}' ../bin/xtask; xtask hook install")).exits(0);
    world.push("origin main:one").exits(0).never_says("stale");
    world.sh("echo >>../bin/xtask").exits(0);
    world.push("origin main:two").exits(0).says("stale").says("`xtask hook install`");
    world.sh("rm ../bin/xtask").exits(0);
    world.branch("red", "main", "broken");
    world.push("origin red").exits(1).says(RAN);
    world.xtask(&["hook", "uninstall"]).exits(0);
    assert!(!world.repo.join(".git/xtask-observe").exists());
}
