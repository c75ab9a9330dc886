//! Failures show while the run goes on.

use super::{CONFIG, gate};
use crate::support::World;

const MANIFEST: &str =
    "[package]\nname = 'a'\nversion = '0.1.0'\nedition = '2021'\n[lib]\ndoctest = false";

#[test]
fn the_last_failure_of_a_slow_suite_runs_first_and_counts_once() {
    let library = |value: u8| format!("pub const VALUE: u8 = {value};\n");
    // Slow on the base only, whose time is what counts.
    let slow = "#[test] fn slow() { if a::VALUE == 1 { std::thread::sleep(std::time::Duration::from_secs(5)) } }";
    let base = [
        ("Cargo.toml", MANIFEST),
        ("src/lib.rs", &library(1)),
        ("tests/a.rs", slow),
        ("tests/b.rs", "#[test] fn quick() { assert_eq!(a::VALUE, 1) }"),
    ];
    let world = World::with_change(&base, &[("src/lib.rs", &library(2))]);
    gate(&world, &["--reruns=0"]).exits(1).never_says("likely to fail");

    world.commit("Try again", &[("src/lib.rs", &library(3))]);
    let run = gate(&world, &["--reruns=0"]).exits(1).says("first 1 test, as likely to fail");
    let at = |text: &str| run.stderr.find(text).unwrap();
    assert!(at("failed: tests/b.rs::quick") < at("running the tests"), "{}", run.stderr);
    let tests = &run.json()["tests"];
    assert!(tests["passed"] == 1 && tests["failed"] == 1, "{tests}");
}

#[test]
fn a_name_in_a_progress_line_stays_text() {
    let config = "[[suite]]\ntest = 'sh t.sh'";
    let hostile = r"printf '1..1\nnot ok 1 - a\033]0;title\007b\033[2Jc\302\233d\n'; exit 1";
    let base = [(CONFIG, config), ("t.sh", "echo 1..1; echo ok 1 - fine")];
    let world = World::with_change(&base, &[("t.sh", hostile)]);
    let run = world.observe(&["main", "--gate=change"]).exits(1).says(": failed: a");
    assert!(!run.stderr.contains(|it: char| it.is_control() && it != '\n'), "{:?}", run.stderr);
}
