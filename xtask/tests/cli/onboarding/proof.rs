//! `init` runs the tests, and ends with their number or with what is in the way.

use crate::support::boundary::fingerprint;
use crate::support::terminal::on_terminal;
use crate::support::{Run, World};

const CONFIG: &str = ".cargo/observe.toml";
const SUITE: &str = "# Ours.\n[[suite]]\nrunner = 'tap'\ntest = 'sh test.sh'\n";
const TWO_PASS: &str = "echo 1..2; echo ok 1 - one; echo ok 2 - two";

/// `init` prefers a microVM, which this tier must not boot.
pub fn hide_smolvm(world: &World) {
    world.program("smolvm", "exit 1");
}

fn project(base: &str, change: &str) -> World {
    let world = World::with_change(&[(CONFIG, SUITE), ("test.sh", base)], &[("test.sh", change)]);
    hide_smolvm(&world);
    world
}

#[track_caller]
fn ends_with(run: Run, line: &str) -> Run {
    assert_eq!(run.stdout.lines().last(), Some(line), "{run:?}");
    run.exits(0)
}

#[test]
fn it_tests_the_base_in_a_sandbox_whatever_the_route_of_observe() {
    let base = format!("[ $OBSERVE_ROOT = /workspace ] && {TWO_PASS}");
    let mut world = project(&base, "echo 1..2; echo ok 1 - one; echo not ok 2 - two; exit 1");
    world.set("AI_SANDBOX", "0");
    ends_with(world.xtask(&["init"]), "2 tests pass here.").says("init --backend namespace");
    ends_with(world.xtask(&["init", "--worktree"]), "1 test passes here.").says("already: two");
    world.xtask(&["init", "--backend=smolvm"]).exits(125).says("no sandbox");
    world.assert_no_leftovers();
}

#[test]
fn a_project_s_first_tests_need_no_commit_and_no_config() {
    let world = World::with_change(&[("README", "")], &[]);
    hide_smolvm(&world);
    world.write("Cargo.toml", "[package]\nname = 'shop'\nedition = '2021'\n");
    world.write("src/lib.rs", "#[test]\nfn opens() {}\n");
    ends_with(world.xtask(&["-C", "src", "init"]), "1 test passes here.");
}

#[test]
fn what_keeps_every_test_from_passing_is_the_last_word() {
    let world = project("echo out of order; exit 1", TWO_PASS);
    world.xtask(&["init"]).exits(125).says("out of order").never_says("pass here");
}

#[test]
fn a_denied_host_is_allowed_only_by_a_yes_on_a_terminal() {
    // Looking up an allowed name asks nobody outside the guest.
    let test = "echo 1..2; echo ok 1 - one; getent hosts ads.test
        getent hosts shop.test || { echo not ok 2 - reaches shop.test; exit 1; }; echo ok 2 - two";
    let world = project(test, test);
    world.xtask(&["init"]).exits(125).says(r#"allow_hosts = ["ads.test", "shop.test"]"#);
    assert_eq!(world.text_of(CONFIG), SUITE);

    let (status, shown) = on_terminal(&world, &["init"], "\ny\n");
    assert!(status == 0 && shown.trim_end().ends_with("2 tests pass here."), "{shown}");
    assert_eq!(shown.matches("[y/N]").count(), 2, "{shown}");
    assert_eq!(
        world.text_of(CONFIG),
        format!("{SUITE}\n[sandbox]\nallow_hosts = [\"shop.test\"]\n")
    );
    world.commit("Allow", &[]);
    world.observe(&["main"]).exits(0);
}

#[test]
fn a_dry_run_prints_the_commands_and_writes_nothing() {
    let world = World::with_change(
        &[("Cargo.toml", "[package]\nname = 'shop'\n"), ("src/lib.rs", "")],
        &[],
    );
    hide_smolvm(&world);
    let before = fingerprint(&world);
    let run = world.xtask(&["init", "--dry-run", "--git", "https://git.test/observe.git"]).exits(0);
    run.says("would create xtask/").says("cargo test").never_says("running the tests");
    assert!(fingerprint(&world) == before);
}
