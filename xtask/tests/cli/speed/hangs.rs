//! A test that hangs is stopped, confirmed and named, and one that is only slow is not.

use super::{CONFIG, gate};
use crate::support::World;
use crate::support::dice::Dice;

const MANIFEST: &str =
    "[package]\nname = 'a'\nversion = '0.1.0'\nedition = '2021'\n[lib]\ndoctest = false";

/// `tests/a.rs` calls the function whose body the change replaces.
fn project(body: &str, hang_secs: u32, more: &[(&str, &str)]) -> World {
    let library = |body: &str| format!("pub fn work() {{\n{body}\n}}\n");
    let base = [
        (CONFIG, &*format!("evidence.hang_secs = {hang_secs}")),
        ("Cargo.toml", MANIFEST),
        ("src/lib.rs", &library("")),
        ("tests/a.rs", "#[test] fn waits() { a::work() }\n#[test] fn beside() {}"),
        (
            "tests/b.rs",
            "#[test] fn later() { assert_eq!(std::fs::read(\"data\").unwrap(), b\"1\") }",
        ),
        ("data", "1"),
    ];
    World::with_change(&base, &[&[("src/lib.rs", &*library(body))], more].concat())
}

#[test]
fn a_hang_is_blamed_on_its_hunk_and_the_rest_of_the_suite_runs() {
    let world = project("loop { std::thread::park() }", 3, &[("data", "2")]);
    let run = gate(&world, &["--reruns=1"]).exits(1).says("tests/a.rs::waits seems to hang");
    let entry = run.blames("waits", "APPLICATION_BUG", true);
    assert!(entry["evidence"]["symptom"] == "hangs" && entry["culprit"]["path"] == "src/lib.rs");
    assert_eq!(run.blames("later", "APPLICATION_BUG", true)["culprit"]["path"], "data");
    assert_eq!(run.json()["tests"]["passed"], 1);
}

#[test]
fn a_new_test_that_hangs_is_named_too() {
    let new = "#[test] fn novel() { loop { std::thread::park() } }\n#[test] fn waits() {}\n#[test] fn beside() {}";
    let run = gate(&project("", 3, &[("tests/a.rs", new)]), &[]).exits(1);
    assert_eq!(run.entry("novel")["in_scope"], true);
    assert_eq!(run.json()["tests"]["passed"], 3);
}

#[test]
fn a_test_that_has_only_become_slow_passes() {
    let world = project("std::thread::sleep(std::time::Duration::from_secs(6))", 14, &[]);
    assert_eq!(gate(&world, &[]).exits(0).json()["result"], "NO_ACTION");
}

#[test]
fn a_test_that_hangs_once_is_a_flake_and_no_plain_pass() {
    let dice = Dice::dealing([false]);
    let roll = format!("std::process::Command::new(\"sh\").args([\"-c\", \"{}\"])", dice.roll);
    let body =
        format!("while !{roll}.status().unwrap().success() {{ loop {{ std::thread::park() }} }}");
    let run = gate(&project(&body, 14, &[]), &[&dice.flag]);
    let entry = run.entry("waits");
    assert!(entry["verdict"] == "FLAKY_FAILURE" && entry["evidence"]["symptom"] == "hangs");
}

#[test]
fn a_silent_command_is_stopped_long_before_the_timeout() {
    let config = "evidence.hang_secs = 2\n[[suite]]\ntest = 'sh t.sh'";
    let world =
        World::with_change(&[(CONFIG, config), ("t.sh", "true")], &[("t.sh", "sleep 9000")]);
    let entry = gate(&world, &["--timeout=9000"]).exits(1).says("seems to hang").entry("sh t.sh");
    assert!(entry["in_scope"] == true && entry["evidence"]["stage"] == "hang");
}
