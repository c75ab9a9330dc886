//! What the gate lets through, and what it must not, with real commands and real Cargo projects.

use crate::support::{Run, World};

const CONFIG: &str = ".cargo/observe.toml";
const MANIFEST: (&str, &str) = (
    "Cargo.toml",
    "[package]\nname = 'a'\nversion = '0.1.0'\nedition = '2021'\n[lib]\ndoctest = false\n",
);
const TWO: (&str, &str) = ("app.sh", "echo 2\n");
const THREE: (&str, &str) = ("app.sh", "echo 3\n");

fn gate(world: &World, more: &[&str]) -> Run {
    world.observe(&[&["main", "--gate=change", "--reruns=1"], more].concat())
}

fn script(world: &World) -> Run {
    gate(world, &["--", "sh", "run.sh"])
}

/// A TAP script whose second test fails on the base, and prints what `says` does.
fn with_an_old_failure(says: &str) -> String {
    format!("echo 1..2\necho ok 1 opens\necho not ok 2 old\n{says}\nexit 1\n")
}

#[test]
fn a_module_that_is_no_longer_compiled_is_missed_even_from_a_remembered_base_or_a_shard() {
    let lib = "#[cfg(test)]\nmod prices;\n\n#[test]\nfn stays() {}\n";
    let base = [MANIFEST, ("src/lib.rs", lib), ("src/prices.rs", "#[test]\nfn adds() {}\n")];
    let world = World::with_change(&base, &[("src/lib.rs", &lib.replace("(test)", "(any())"))]);
    for flags in [&[][..], &[], &["--shard=1/1"]] {
        let entry = gate(&world, flags).exits(1).says("1 missing").entry("prices::adds");
        assert!(
            entry["evidence"]["symptom"] == "missing" && entry["culprit"]["line"] == 1,
            "{entry:#}"
        );
    }
}

#[test]
fn tests_that_the_diff_deletes_renames_or_marks_are_a_note() {
    let lib = "#[test]\nfn gone() {}\n\n#[test]\nfn slow() {}\n\n#[test]\nfn old_name() {}\n\n\
               mod carts {\n    #[test]\n    fn sums() {}\n}\n";
    let edited =
        lib.replace("#[test]\nfn gone() {}\n", "").replace("fn slow", "#[ignore]\nfn slow");
    let edited = edited.replace("old_name", "new_name").replace("carts", "baskets");
    gate(&World::with_change(&[MANIFEST, ("src/lib.rs", lib)], &[("src/lib.rs", &edited)]), &[])
        .exits(0)
        .says("The change deletes or renames 2 tests: gone, old_name.")
        .says("The change newly skips 1 test: slow.");
}

#[test]
fn a_test_that_the_code_makes_skip_or_a_runner_that_ends_early_is_in_scope() {
    for (run, symptom) in [
        (
            "[ $(sh app.sh) = 2 ] || why='# SKIP'\necho 1..2\necho ok 1 a\necho \"ok 2 sums $why\"",
            "skipped",
        ),
        (
            "echo 1..1\necho ok 1 a\n[ $(sh app.sh) = 2 ] || exit 0\necho 1..1\necho ok 1 sums",
            "missing",
        ),
    ] {
        let entry =
            script(&World::with_change(&[TWO, ("run.sh", run)], &[THREE])).exits(1).entry("sums");
        assert!(entry["evidence"]["symptom"] == symptom && entry["culprit"]["path"] == "app.sh");
    }
}

#[test]
fn an_old_skip_condition_is_no_new_mark_in_a_file_that_moves() {
    let tests = "echo 1..2; echo ok 1 a\n[ $(sh app.sh) = 2 ] && echo ok 2 sums || echo 'ok 2 sums # SKIP'\n";
    let world = World::with_change(&[TWO, ("run.sh", "sh t/*"), ("t/cart.sh", tests)], &[THREE]);
    world.sh("git mv t/cart.sh t/basket.sh && git commit -qm Move").exits(0);
    script(&world).exits(1).says("It is now skipped");
}

#[test]
fn a_suite_may_move_or_be_deleted_but_not_get_lost() {
    let manifest = |name| MANIFEST.1.replace("'a'", name);
    let (one, two, lib) = (manifest("'one'"), manifest("'two'"), "#[test]\nfn works() {}\n");
    let base = [
        ("one/Cargo.toml", &*one),
        ("one/src/lib.rs", lib),
        ("two/Cargo.toml", &two),
        ("two/src/lib.rs", lib),
    ];
    for (edit, status) in
        [("git mv two/Cargo.toml two/Cargo.tml", 1), ("git rm -qr two", 0), ("git mv two three", 0)]
    {
        let world = World::with_change(&base, &[]);
        world.sh(&format!("{edit} && git commit -qm Edit")).exits(0);
        gate(&world, &[]).exits(status);
    }
}

#[test]
fn paths_that_match_no_file_do_not_switch_a_suite_off() {
    let config = "[[suite]]\ntest = 'grep 2 app.sh'\npaths = ['source/**']\n";
    gate(&World::with_change(&[(CONFIG, config), TWO], &[THREE]), &[])
        .exits(1)
        .says("matches no file");
}

#[test]
fn a_run_that_may_hide_tests_behind_an_old_failure_is_inconclusive() {
    let (unit, smoke) = (with_an_old_failure(""), "[ $(sh app.sh) = 2 ]");
    for run in [
        "echo 1..1; echo not ok 1 old; exit 1",
        "echo FAIL: old; exit 1",
        "sh unit.sh && sh smoke.sh",
        "set -e\nsh unit.sh\nsh smoke.sh",
        "for step in unit smoke; do sh $step.sh || exit; done",
    ] {
        let base = [TWO, ("unit.sh", &unit), ("smoke.sh", smoke), ("run.sh", run)];
        script(&World::with_change(&base, &[THREE])).exits(125);
    }
}

#[test]
fn an_old_failure_does_not_account_for_the_rest_of_the_run() {
    for later in ["exit 2", "echo 'smoke test FAILED'"] {
        let run = with_an_old_failure(&format!("[ $(sh app.sh) = 2 ] || {later}"));
        let world = World::with_change(&[TWO, ("run.sh", &run)], &[THREE, ("README", "")]);
        let entry = script(&world).exits(1).blames("rest of the run", "APPLICATION_BUG", true);
        assert_eq!(entry["culprit"]["path"], "app.sh");
        script(&World::with_change(&[TWO, ("run.sh", &run)], &[("README", "")])).exits(0);
    }
}

#[test]
fn an_old_failure_must_have_the_same_whole_output_apart_from_what_varies_by_itself() {
    for (says, status) in [
        ("echo \"# took $(sh app.sh).0s\"", 1),
        ("seq 9000 | sed 's/^/# /'; echo \"# got $(sh app.sh)\"; seq 9000 | sed 's/^/# /'", 1),
        ("echo \"# at $(date +%T.%N) got $(sh app.sh)\"", 1),
        ("echo \"# at $(date +%T.%N) got nothing\"", 0),
    ] {
        script(&World::with_change(&[TWO, ("run.sh", &with_an_old_failure(says))], &[THREE]))
            .exits(status);
    }
}

#[test]
fn an_old_failure_may_move_but_not_to_another_assertion() {
    let tests = "#[test]\nfn green() {}\n\n#[test]\nfn old() {\n    assert!(a::first(), \"wrong\");\n    \
                 assert!(a::second(), \"wrong\");\n}\n";
    let lib = "pub fn first() -> bool { true }\npub fn second() -> bool { false }\n";
    let base = [MANIFEST, ("src/lib.rs", lib), ("tests/shop.rs", tests)];
    let world = World::with_change(&base, &[("tests/store.rs", &format!("// Moved.\n\n{tests}"))]);
    world.sh("git rm -q tests/shop.rs && git commit -qm Move").exits(0);
    gate(&world, &[]).exits(0).blames("old", "APPLICATION_BUG", false);

    world.commit("Slip", &[("src/lib.rs", &lib.replace("true", "false"))]);
    let entry = gate(&world, &[]).exits(1).blames("old", "APPLICATION_BUG", true);
    assert_eq!(entry["culprit"]["path"], "src/lib.rs");
}

#[test]
fn an_old_failure_keeps_its_identity_when_a_namesake_is_deleted() {
    let run = "echo ok - a\necho ok - equal\necho not ok - equal\necho 1..3\nexit 1\n";
    let edited = run.replace("echo ok - equal\n", "").replace("..3", "..2");
    script(&World::with_change(&[("run.sh", run)], &[("run.sh", &edited)])).exits(0);
    let [run, edited] = [run, &edited].map(|it| it.replace(" - equal", "") + "\n");
    script(&World::with_change(&[("run.sh", &edited)], &[("run.sh", &run)])).exits(0);
}

#[test]
fn readers_lose_no_failure_beside_an_old_one() {
    let run = "echo 1..3; echo ok 1 a; echo not ok 2 old\n\
               [ $(sh app.sh) = 2 ] || printf 'not '; echo 'ok 3 List#skip and #todo work'; exit 1";
    script(&World::with_change(&[TWO, ("run.sh", run)], &[THREE])).exits(1).blames(
        "List#skip",
        "APPLICATION_BUG",
        true,
    );

    let config = "[[suite]]\ntest = 'sh run.sh >out.xml'\njunit = 'out.xml'\n";
    let run = r#"echo '<testsuite name="shop"><testcase name="a"/><testcase name="old"><failure/></testcase>'
        [ $(sh app.sh) = 2 ] || echo '<error message="cannot close"/>'; echo '</testsuite>'; exit 1"#;
    let world = World::with_change(&[(CONFIG, config), TWO, ("run.sh", run)], &[THREE]);
    gate(&world, &[]).exits(1).says("cannot close");
}

#[test]
fn a_moved_file_is_no_part_of_another_edit_s_culprit() {
    let tests =
        "echo 1..1; echo ok 1 a\n[ $(sh app.sh) = 2 ] || exit 0\necho 1..1; echo ok 1 sums\n";
    let world = World::with_change(&[TWO, ("run.sh", "sh t/*"), ("t/cart.sh", tests)], &[THREE]);
    world.sh("git mv t/cart.sh t/basket.sh && git commit -qm Move").exits(0);
    script(&world).exits(1).says("The edit at app.sh:1 is enough to cause it.");
}

#[test]
fn two_edits_that_each_break_a_test_are_both_named() {
    let base = [("a", "good"), ("b", "good"), ("c", "1"), ("run.sh", "! grep -qh bad a b")];
    let world = World::with_change(&base, &[("a", "bad"), ("b", "bad"), ("c", "2")]);
    script(&world).exits(1).says("More than one edit causes it: a:1, b:1.");
}
