use super::collector::{MAX_CASES, MAX_FAILURE_BYTES};
use super::events::EventReader;
use crate::ecosystems::command::AnyReader;
use crate::ecosystems::go::reader::GoReader;
use crate::ecosystems::rust::{self, cargo_reader::CargoReader, nextest::NextestReader};
use crate::ecosystems::{Paths, Reader, Score};
use crate::model::{Results, Stage, Status};
use proptest::prelude::*;

const JUNIT: &str = r#"<?xml version="1.0"?>
<testsuites><testsuite name="s" failures="1">
<testcase classname="a.B" name="one"/>
<testcase classname="a.B" name="two &amp; a half" file="t/b.py" line="7"><failure message="1 &lt; 2">trace</failure></testcase>
<testcase classname="a.B" name="three"><skipped/></testcase>
<testcase classname="a.B" name="four"><flakyFailure message="once"><stackTrace>at x</stackTrace></flakyFailure></testcase>
</testsuite></testsuites>"#;

pub const TAP: &str = "TAP version 13
# Subtest: cart
    ok 1 - adds
    not ok 2 - sums
      ---
      error: |-
        1 != 2
        ok 9 - quoted
      location: '/guest/t/cart.js:4:1'
      ...
    1..2
not ok 1 - cart
ok 2 - later # SKIP not yet
not ok 3 - some day # TODO
1..3";

pub const LIBTEST: &str = "     Running unittests src/lib.rs (/t/deps/a-1)
observe: starts a a-1 /guest

running 3 tests
test made_up ... FAILED
no newlinetest one ... ok
test two - should panic ... FAILED
test three ... ignored, slow

failures:

---- two stdout ----
test inner ... FAILED
     Running tests/inner.rs (/t/deps/inner-2)
test result: ok. 1 passed; 0 failed; 0 ignored; 0 measured
thread 'two' (7) panicked at src/lib.rs:2:1:
it broke
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace

failures:
    two

test result: FAILED. 1 passed; 1 failed; 1 ignored; 0 measured; 0 filtered out
observe: ends a-1 101";

const EVENTS: &str = r#"{"event":"start","name":"a"}
{"event":"case","name":"a","status":"passed","path":"/guest/a.py","line":3}
{"event":"start","name":"b"}
{"event":"case","name":"b","status":"failed","message":"no"}
{"event":"end"}"#;

pub const GO: &str = r#"{"Action":"start","Package":"m/p"}
{"Action":"run","Package":"m/p","Test":"TestA"}
{"Action":"run","Package":"m/p","Test":"TestA/x"}
{"Action":"output","Package":"m/p","Test":"TestA/x","Output":"    a_test.go:3: no\n"}
{"Action":"fail","Package":"m/p","Test":"TestA/x"}
{"Action":"fail","Package":"m/p","Test":"TestA"}
{"Action":"fail","Package":"m/p"}"#;

pub fn reader(kind: &str) -> Box<dyn Reader> {
    let paths = Paths::new("/guest", "");
    match kind {
        "cargo" => Box::new(CargoReader::new(paths)),
        "events" => Box::new(EventReader::new(paths)),
        "go" => Box::new(GoReader::new(paths, "m")),
        "nextest" => Box::new(NextestReader::new(paths)),
        _ => Box::new(AnyReader::new(
            "check".into(),
            paths,
            &Vec::from_iter(rust::DESCRIPTION.commands.output_reader),
        )),
    }
}

fn from_output(kind: &str, output: &str, status: Option<u8>) -> Results {
    let mut reader = reader(kind);
    output.lines().for_each(|line| reader.line(line));
    reader.finish(status, output)
}

fn from_report(kind: &str, report: impl AsRef<[u8]>, status: Option<u8>) -> Results {
    let mut reader = reader(kind);
    reader.report(&mut report.as_ref());
    reader.finish(status, "")
}

/// Each case as `name: Status message`, then any breakage as `Stage in test`.
fn told(results: &Results) -> Vec<String> {
    let cases = results.cases.iter().map(|case| {
        let message = case.failure.as_ref().map_or("", |failure| &failure.message);
        format!("{}: {:?} {message}", case.name, case.status).trim().to_owned()
    });
    let broken = results.breakage.iter().map(|breakage| match &breakage.test {
        Some(test) => format!("{:?} in {test}", breakage.stage),
        None => format!("{:?}", breakage.stage),
    });
    cases.chain(broken).collect()
}

/// For the readers of one ecosystem: each case as `Status name`, then any breakage.
pub fn outcomes_of(mut reader: impl Reader, output: &str, status: u8) -> String {
    output.lines().for_each(|line| reader.line(line));
    let mut results = Box::new(reader).finish(Some(status), output);
    let cases = std::mem::take(&mut results.cases).into_iter();
    let cases = cases.map(|case| format!("{:?} {}", case.status, case.name));
    Vec::from_iter(cases.chain(told(&results))).join(", ")
}

fn is_pass(results: &Results) -> bool {
    results.breakage.is_none() && results.cases.iter().all(|case| case.status != Status::Failed)
}

#[test]
fn junit_reads_alike_however_it_was_saved() {
    let expected = [
        "a.B::one: Passed",
        "a.B::two & a half: Failed 1 < 2",
        "a.B::three: Skipped",
        "a.B::four: Flaky once",
    ];
    let utf16 = format!("\u{feff}{JUNIT}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let edits = [
        ("\n", "\r\n"),
        ("<?xml", "\u{feff}<?xml"),
        ("\"1 ", "\"\x1b[31m1 "),
        ("\"1 ", "\"&#27;[31m1 "),
        ("&amp;", "&"),
    ];
    let mut latin1 = JUNIT.as_bytes().to_vec();
    latin1[JUNIT.find("trace").unwrap() + 4] = 0xe9;
    let edited = edits.map(|(old, new)| JUNIT.replace(old, new).into_bytes());
    for report in edited.into_iter().chain([JUNIT.into(), utf16, latin1]) {
        let results = from_report("any", &report, Some(1));
        assert_eq!(told(&results), expected, "{}", String::from_utf8_lossy(&report));
    }
}

#[test]
fn every_kind_of_line_ending_parts_a_trace() {
    let results = from_report("any", JUNIT.replace("trace", "a\rb\r\nc"), Some(1));
    assert_eq!(results.cases[1].failure.as_ref().unwrap().output, "a\nb\nc");
}

#[test]
fn a_cut_report_keeps_what_came_first() {
    let cut = &JUNIT[..JUNIT.find("</failure>").unwrap()];
    let expected = ["a.B::one: Passed", "a.B::two & a half: Failed 1 < 2", "Report"];
    assert_eq!(told(&from_report("any", cut, Some(0))), expected);
    let cut = &EVENTS[..EVENTS.find("failed").unwrap()];
    assert_eq!(told(&from_report("events", cut, Some(0))), ["a: Passed", "Crash in b"]);
    assert_eq!(told(&from_report("events", cut, None)), ["a: Passed", "Hang in b"]);
}

#[test]
fn no_cut_is_a_pass_whatever_the_status() {
    for end in 0..JUNIT.len() {
        assert!(!is_pass(&from_report("any", &JUNIT[..end], Some(0))), "{end}");
    }
    for end in 0..EVENTS.len() {
        assert!(!is_pass(&from_report("events", &EVENTS[..end], Some(0))), "{end}");
    }
    for (kind, output, start) in
        [("any", TAP, "# Sub"), ("cargo", LIBTEST, "test made"), ("go", GO, "\n")]
    {
        for end in output.find(start).unwrap()..output.len() {
            assert!(!is_pass(&from_output(kind, &output[..end], Some(0))), "{kind} {end}");
        }
    }
}

#[test]
fn tap_names_subtests_and_places_failures() {
    let results = from_output("any", TAP, Some(1));
    let failed = "cart > sums: Failed error: 1 != 2\nok 9 - quoted";
    let expected = ["cart > adds: Passed", failed, "later: Skipped", "some day: Skipped"];
    assert_eq!(told(&results), expected);
    let location = results.cases[1].location.as_ref().unwrap();
    assert_eq!((&*location.path, location.line), ("t/cart.js", 4));
}

#[test]
fn tape_names_its_tests_in_comments() {
    let output = "TAP version 13\n# one\nnot ok 1 same\n  ---\n    operator: equal\n    actual:   9\n  ...\n# two\nok 2 same\n1..2";
    let expected = ["one > same: Failed operator: equal\nactual: 9", "two > same: Passed"];
    assert_eq!(told(&from_output("any", output, Some(1))), expected);
}

#[test]
fn node_tap_gives_a_file_s_result_before_its_tests() {
    let output = "TAP version 13\nok 1 - a.js # time=4ms {\n    ok 1 - x\n    1..1\n    # time=4ms\n}\n\
        not ok 2 - b.js # time=5ms {\n    not ok 1 - x\n    1..1\n}\n\
        not ok 3 - c.js # time=6ms\n  ---\n  error: died\n  ...\n{\n    ok 1 - x\n    # failed 1 test\n}\n\
        ok 4 - d.js # time=1ms {\n    1..0\n}\nok 5 - ends in {\n1..5";
    let expected = [
        "a.js > x: Passed",
        "b.js > x: Failed not ok",
        "c.js > x: Passed",
        "c.js: Failed error: died",
        "d.js: Passed",
        "ends in {: Passed",
    ];
    assert_eq!(told(&from_output("any", output, Some(1))), expected);
}

#[test]
fn results_must_agree_with_the_exit_status() {
    let tells = |output: &str, status, expected: &[&str]| {
        assert_eq!(told(&from_output("any", output, status)), expected, "{output}");
    };
    tells("1..1\nok 1 a", Some(3), &["a: Passed", "Crash"]);
    tells("1..2\nok 1 a", Some(0), &["a: Passed", "Report"]);
    tells("1..1\nnot ok 1 a", Some(0), &["a: Failed not ok"]);
    tells("1..2\nok 1 a\nok 2 a", Some(0), &["a: Passed", "a #2: Passed"]);
    tells("TAP version 13\n1..0", Some(0), &[]);
    tells("ok\nall done", Some(0), &["check: Passed"]);
    let failed = "check: Failed error: 1 is not 2\nexited with status 1";
    tells("start\nerror: 1 is not 2\ncleaning up", Some(1), &[failed]);
    tells("waiting", None, &["Hang in check"]);
}

#[test]
fn one_more_error_anywhere_changes_a_commands_message() {
    let message = |output: String| told(&from_output("any", &output, Some(1)));
    for old in ["error: known\n", "quiet\n"].map(|line| line.repeat(500)) {
        let with = |line: &str| message(format!("{old}{line}\n{old}"));
        assert_ne!(with(""), with("✗ totals"));
    }
    let old = "error: known\n".repeat(500);
    assert_eq!(message(format!("{old}failed in 12 ms")), message(format!("{old}failed in 9 ms")));
}

#[test]
fn a_rust_test_cannot_print_results() {
    let expected = ["one: Passed", "two: Failed it broke", "three: Skipped"];
    assert_eq!(told(&from_output("cargo", LIBTEST, Some(101))), expected);
}

#[test]
fn a_go_subtest_fails_once() {
    let (_, before_go_1_20) = GO.split_once('\n').unwrap();
    for output in [GO, before_go_1_20] {
        let results = from_output("go", output, Some(1));
        assert_eq!(told(&results), ["p.TestA/x: Failed a_test.go:3: no"]);
    }
}

#[test]
fn reports_past_a_limit_are_refused_by_name() {
    let endless = format!("<testsuite><testcase name='a'><failure>{}", "x".repeat(17 << 20));
    let hidden = "<testsuite errors='1'><testcase name='a'/></testsuite>".to_owned();
    for (report, why) in [
        ("<testsuite>".repeat(100), "over 64 deep"),
        (endless, "over 16 MiB"),
        (hidden, "names no failed test"),
    ] {
        let breakage = from_report("any", report, Some(0)).breakage.unwrap();
        assert_eq!(breakage.stage, Stage::Report);
        assert!(breakage.failure.message.contains(why), "{breakage:?}");
    }
    let too_many = format!("1..{}\n{}", MAX_CASES + 1, "ok\n".repeat(MAX_CASES + 1));
    let results = from_output("any", &too_many, Some(0));
    assert!(results.cases.len() == MAX_CASES && results.breakage.is_some());
}

#[test]
fn failures_keep_a_bounded_total() {
    let trace = "x".repeat(20_000);
    let case = format!("<testcase name='a'><failure message='no'>{trace}</failure></testcase>");
    let results =
        from_report("any", format!("<testsuite>{}</testsuite>", case.repeat(1000)), Some(1));
    let failures = || results.cases.iter().flat_map(|case| &case.failure);
    assert_eq!(failures().filter(|failure| failure.message == "no").count(), 1000);
    let kept: usize = failures().map(|failure| failure.output.len()).sum();
    assert!(kept < MAX_FAILURE_BYTES + 20_000);
}

/// A sample with pieces of all of them spliced in.
fn damaged() -> impl Strategy<Value = Vec<u8>> {
    let samples = [JUNIT, TAP, LIBTEST, EVENTS, GO];
    let piece = prop_oneof![
        (0..5usize, 0..300usize, 0..60usize).prop_map(move |(sample, start, length)| {
            samples[sample].bytes().skip(start).take(length).collect()
        }),
        "[é\n #.:<>&\x1b9]{0,24}".prop_map(String::into_bytes),
        prop::collection::vec(any::<u8>(), 0..4),
    ];
    let splices = prop::collection::vec((any::<usize>(), 0..20usize, piece), 0..8);
    (0..5usize, splices).prop_map(move |(sample, splices)| {
        let mut bytes = samples[sample].as_bytes().to_vec();
        for (at, length, piece) in splices {
            let at = at % (bytes.len() + 1);
            bytes.splice(at..bytes.len().min(at + length), piece);
        }
        bytes
    })
}

proptest! {
    #![proptest_config(crate::testing::seeded(300))]

    #[test]
    fn damage_never_hides_a_failed_run_or_lets_escapes_through(bytes in damaged(), status in prop::option::of(1u8..)) {
        for kind in ["any", "cargo", "events", "go", "nextest"] {
            for results in [from_report(kind, &bytes, status), from_output(kind, &String::from_utf8_lossy(&bytes), status)] {
                prop_assert!(!is_pass(&results));
                let failures = results.cases.iter().flat_map(|case| case.failure.as_deref());
                for failure in failures.chain(results.breakage.as_ref().map(|breakage| &breakage.failure)) {
                    prop_assert!(!failure.message.contains('\x1b') && !failure.output.contains('\x1b'));
                }
                let names: std::collections::BTreeSet<&String> = results.cases.iter().map(|case| &case.name).collect();
                prop_assert_eq!(names.len(), results.cases.len());
            }
        }
    }

    #[test]
    fn any_name_survives_junit(name in "[a-z]\\PC{0,20}[a-z]") {
        let escaped: String = name.chars().map(|c| format!("&#{};", c as u32)).collect();
        let results = from_report("any", format!("<testsuite><testcase name='{escaped}'/></testsuite>"), Some(0));
        prop_assert_eq!(&results.cases[0].name, &name);
    }
}

/// The counts as passed/failed/skipped, the failures, and after `>` the test that is running.
pub fn score_of(reader: &mut dyn Reader, output: &str) -> String {
    output.lines().for_each(|line| reader.line(line));
    let Some(Score { counts, failed, running }) = reader.score() else { return "none".into() };
    let counts = format!("{}/{}/{}", counts.passed, counts.failed, counts.skipped);
    let running = running.map(|name| format!("> {name}"));
    Vec::from_iter([counts].into_iter().chain(failed).chain(running)).join(", ")
}
