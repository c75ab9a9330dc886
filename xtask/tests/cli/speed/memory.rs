//! Remembered trials: when they answer, and that nothing else can put words in them.

use super::{CONFIG, SCRIPT, gate, project, runs, unaffected};
use crate::support::World;
use crate::support::boundary::Boundary;
use crate::support::dice::Dice;

const EDIT: &[(&str, &str)] = &[("data", "good, and edited\n")];

#[test]
fn the_same_tree_runs_once_however_it_is_committed() {
    let world = project(EDIT);
    assert_eq!(runs(&gate(&world, &[]).exits(0)), 2);
    world.git(&["commit", "--quiet", "--amend", "--message", "Reworded"]);
    let again = gate(&world, &[]).exits(0).says("1 unaffected").never_says("starting from");
    assert_eq!(
        (runs(&again), unaffected(&again), &again.json()["tests"]["passed"]),
        (0, 1, &1.into())
    );
    assert_eq!(runs(&gate(&world, &["--all"])), 1);
    assert_eq!(runs(&gate(&world, &["--cold"])), 2);
    assert_eq!(runs(&gate(&world, &["--artifacts=../out"])), 1);
}

#[test]
fn an_ordinary_user_s_runs_leave_tests_out_too() {
    let (world, boundary) = (project(EDIT), Boundary::unprivileged_namespace());
    let gate =
        |world: &World| boundary.run(world, &["observe", "main", "--gate", "--json-only", "-v"]);
    gate(&world).exits(0);
    // This base was last seen as a change, over the warm cache.
    boundary.git(&world, &["branch", "-f", "main"]).exits(0);
    for (path, status, count) in [("page", 0, 1), ("data", 1, 0)] {
        world.write(path, "bad");
        boundary.git(&world, &["commit", "-qam", "Edit"]).exits(0);
        assert_eq!(unaffected(&gate(&world).exits(status)), count);
    }
}

#[test]
fn a_failure_of_the_change_is_never_remembered() {
    let world =
        project(&[("data", "bad"), ("test.sh", &format!("echo $((5 * 5)) said; {SCRIPT}"))]);
    for _ in 0..2 {
        gate(&world, &[]).exits(1).says("25 said");
    }
    world.sh("grep -r --exclude-dir=reports-v1 '25 said' ~/.cache").exits(1);
}

#[test]
fn another_variable_toolchain_or_host_list_runs_the_tests() {
    let mut world = project(&[("page", "2\n")]);
    let flags = ["--env=FLAVOUR"];
    world.set("FLAVOUR", "one").program("compiler", "echo 1");
    let is_run = |world: &World, flags: &[&str]| runs(&gate(world, flags).exits(0)) > 0;
    assert!(is_run(&world, &flags) && !is_run(&world, &flags));
    assert!(is_run(world.set("FLAVOUR", "two"), &flags));
    world.program("compiler", "echo 2");
    assert!(is_run(&world, &flags));
    assert!(is_run(&world, &["--env=FLAVOUR", "--allow-host=a.test"]));
    assert!(!is_run(&world, &flags));
}

#[test]
fn a_version_manager_s_lock_is_no_new_toolchain_but_a_new_shim_is() {
    let mut world = project(&[("page", "2\n")]);
    let shims = world.dir.join("pyenv/shims");
    world.sh("mkdir -p ../pyenv/shims ../pyenv/versions").exits(0);
    world.set("PATH", format!("{}:{}", shims.display(), world.env["PATH"]));
    let is_run = || runs(&gate(&world, &[]).exits(0)) > 0;
    assert!(is_run());
    // What one `pyenv rehash` holds, and what another makes as it waits.
    world.write(shims.join(".pyenv-shim"), "#!/bin/sh\n");
    world.write(shims.join("tmp.a1b2c3"), "");
    assert!(!is_run());
    world.write(shims.join("compiler"), "#!/bin/sh\n");
    assert!(is_run());
}

#[test]
fn a_test_that_uses_the_network_always_runs_and_so_does_one_on_the_host() {
    let dice = Dice::dealing([]);
    let world = World::with_change(&[("page", "1")], &[("page", "2")]);
    let script = format!("echo $((6 * 7)) runs; {}", dice.roll);
    let on_host = |world: &World| {
        world.xtask(&[
            "observe",
            "main",
            "--no-sandbox",
            "-v",
            "--",
            "sh",
            "-c",
            "echo $((6 * 7)) runs",
        ])
    };
    for expected in [2, 1] {
        assert_eq!(
            runs(&gate(&world, &[&dice.flag, "--", "sh", "-c", &script]).exits(0)),
            expected
        );
        assert_eq!(runs(&on_host(&world).exits(0)), expected);
    }
}

#[test]
fn a_change_cannot_write_to_what_is_remembered() {
    let world = project(&[]);
    gate(&world, &[]).exits(0);
    let listing =
        "cd ~/.cache/xtask-observe; find warm-v1 trials-v1 -type f -exec cksum {} + | sort";
    let before = world.sh(listing).exits(0).stdout;
    let cache = world.home.join(".cache/xtask-observe");
    let vandal = format!(
        "for file in $(find {} /state /workspace/data -type f ! -path '*/snapshots/*'); do echo bad >$file; done; exit 1",
        cache.display()
    );
    world.commit("Vandalise", &[("test.sh", &vandal)]);
    gate(&world, &[]).exits(1);
    assert_eq!(world.sh(listing).stdout, before);
}

#[test]
fn a_trial_that_an_untrusted_base_had_a_say_in_is_not_remembered() {
    for (edit, left_out) in [("page", 1), ("data", 0)] {
        let world = project(&[("data", "good, from a stranger\n")]);
        world.commit("On top", &[(edit, "good again\n")]);
        let stacked = world.observe(&["HEAD~1", "-v"]).exits(0).never_says("warm cache");
        assert_eq!(unaffected(&stacked), left_out);
        gate(&world, &[]).exits(0).never_says("passed already").says("running the tests");
    }
}

#[test]
fn a_damaged_record_is_not_believed() {
    let world = project(&[("data", "bad")]);
    gate(&world, &[]).exits(1);
    // This one would say that the test reads nothing.
    let forge = r#"sed -i 's/"shared":\[[0-9,]*\]/"shared":[]/' ~/.cache/*/trials-v1/*"#;
    let cut = "for note in ~/.cache/*/*-v1/*; do [ -d $note ] || truncate -s 90 $note; done";
    for damage in [forge, cut] {
        world.sh(damage).exits(0);
        gate(&world, &[]).exits(1).says("running the base, to learn");
    }
}

#[test]
fn a_red_run_repeats_only_the_failing_test_and_an_old_failure_costs_no_whole_base() {
    let manifest =
        "[package]\nname = 'a'\nversion = '0.1.0'\nedition = '2021'\n[lib]\ndoctest = false";
    let tests = "#[test] fn old() { panic!() }\n#[test] fn bystander() {}\n\
                 #[test] fn reads() { assert_eq!(std::fs::read(\"z\").unwrap(), b\"1\"); }";
    let files = ["a", "b", "c", "d", "e", "f", "g", "z"];
    let base = [&[("Cargo.toml", manifest), ("src/lib.rs", tests)][..], &files.map(|it| (it, "1"))];
    let world = World::with_change(&base.concat(), &files.map(|it| (it, "2")));
    gate(&world, &[]);
    let run = gate(&world, &[]).exits(1).says("cargo: failed: reads");
    run.blames("old", "APPLICATION_BUG", false);
    assert_eq!(run.blames("reads", "APPLICATION_BUG", true)["culprit"]["path"], "z");
    assert_eq!(run.stderr.matches("test bystander ...").count(), 1);
    // One whole run, three more of each side, and two each way for the file that the test read.
    assert_eq!(run.stderr.matches("test reads ...").count(), 11);
}

#[test]
fn a_flake_of_an_earlier_run_lowers_confidence_and_excuses_nothing() {
    let dice = Dice::dealing([true, false]);
    let test = format!(
        "echo 1..2; echo ok 1 - a; {} && grep -q good data && echo ok 2 - b || echo not ok 2 - b",
        dice.roll
    );
    let base = [(CONFIG, "[[suite]]\ntest = 'sh t.sh'"), ("t.sh", &test), ("data", "good")];
    let world = World::with_change(&base, &[("data", "good too")]);
    gate(&world, &[&dice.flag]).exits(0).blames("b", "FLAKY_FAILURE", false);
    world.commit("Break", &[("data", "bad")]);
    let entry = gate(&world, &[&dice.flag]).exits(1).blames("b", "APPLICATION_BUG", true);
    assert!(entry["confidence"] == "low" && entry["evidence"]["has_flaked_before"] == true);
}
