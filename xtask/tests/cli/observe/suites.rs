//! Several suites, their set-up, and their services.

use crate::support::World;

const CONFIG: &str = ".cargo/observe.toml";

#[test]
fn paths_skip_a_suite_and_the_flag_picks_one() {
    let config = "[[suite]]\nname = 'web'\ndir = 'web'\ntest = 'false'\npaths = ['web/**']\n[[suite]]\nname = 'api'\ntest = 'test \"$WHO\" = api'\npaths = ['api']\nenv.WHO = 'api'\n";
    let world = World::with_change(&[(CONFIG, config), ("web/a", "")], &[("api/deep/a", "")]);
    world.observe(&["main", "--gate"]).exits(0).says("Skipped the suite web");
    world.observe(&["main", "--gate", "--suite=web"]).exits(125).says("web: The command fails");
    world.commit("Docs", &[("README", "")]);
    assert_eq!(world.observe(&["HEAD~1", "--gate"]).exits(0).json()["result"], "NO_ACTION");
}

#[test]
fn a_set_up_failure_is_in_scope_unless_the_base_has_it_too() {
    let config = "[[suite]]\nsetup = 'grep 1 lock'\ntest = 'true'\n";
    let world =
        World::with_change(&[(CONFIG, config), ("lock", "1")], &[("lock", "2"), ("other", "")]);
    assert_eq!(
        world.observe(&["main", "--gate=change"]).exits(1).blames(
            "set-up",
            "APPLICATION_BUG",
            true
        )["culprit"]["path"],
        "lock"
    );
    world.commit("More", &[("lock", "3")]);
    assert_eq!(world.observe(&["HEAD~1"]).exits(125).json()["result"], "INCONCLUSIVE");
}

#[test]
fn what_set_up_built_from_the_change_does_not_serve_the_base() {
    let config = "[[suite]]\nsetup = '[ -f built ] || cp source built'\ntest = 'grep good built'\n";
    let world = World::with_change(&[(CONFIG, config), ("source", "good")], &[("source", "bad")]);
    assert_eq!(
        world.observe(&["main"]).blames("", "APPLICATION_BUG", true)["evidence"]["base"],
        "passes"
    );
}

#[test]
fn a_service_is_ready_first_and_restarts_with_each_side_s_code() {
    let config = "[[suite]]\nservices = ['sh serve.sh']\ntest = 'sleep 0.1; grep -x good \"$TMPDIR/served\"'\n";
    let serve = |word| {
        format!(
            "sleep 0.2; echo {word} >$TMPDIR/served; setsid sh -c 'while sleep 0.02; do echo {word} >>$TMPDIR/served; done' &"
        )
    };
    let world = World::with_change(
        &[(CONFIG, config), ("serve.sh", &serve("good"))],
        &[("serve.sh", &serve("bad")), ("a", "")],
    );
    assert_eq!(
        world.observe(&["main", "--reruns=1"]).blames("", "APPLICATION_BUG", true)["culprit"]["path"],
        "serve.sh"
    );
}

#[test]
fn a_toolchain_under_the_temporary_directory_outlasts_the_first_run() {
    let world = World::with_change(&[("a", "1")], &[("a", "2")]);
    world.write(world.dir.join("tools/real"), "#!/bin/sh\ngrep 1 a\n");
    world.write(world.dir.join("bin/notes"), "not a program");
    world.sh("ln -s ../tools/real ../bin/checker").exits(0);
    assert_eq!(
        world.observe(&["main", "--", "checker"]).entry("checker")["evidence"]["base"],
        "passes"
    );
}

#[test]
fn no_test_is_not_a_pass() {
    let world = World::with_change(&[], &[]);
    assert_eq!(
        world.observe(&["--", "sh", "-c", "echo TAP version 13; echo 1..0"]).exits(125).json()["result"],
        "INCONCLUSIVE"
    );
    world.observe(&[]).exits(125);
}
