use super::tests::{GO, LIBTEST, TAP, reader, score_of};
use crate::ecosystems::{MAX_FAILED_SO_FAR, Reader};
use std::io::Write;
use std::path::Path;

/// Runs the reader's own script on the reports in `dir`, as a guest does.
fn peek(reader: &mut dyn Reader, dir: &Path) -> String {
    let mut sh = std::process::Command::new("sh");
    let printed = sh.args(["-c", reader.peek(), "1.peek"]).env("OBSERVE_REPORTS", dir).output();
    let printed = String::from_utf8(printed.unwrap().stdout).unwrap() + "\0\n";
    printed.lines().for_each(|line| reader.glimpse(line));
    score_of(reader, "")
}

fn append(dir: &Path, name: &str, text: &str) {
    let file = std::fs::File::options().create(true).append(true).open(dir.join(name));
    file.unwrap().write_all(text.as_bytes()).unwrap();
}

#[test]
fn results_are_counted_as_they_are_printed() {
    let nextest = "    Starting 3 tests\n        PASS [   0.003s] shop a\n\
        \x20 TRY 1 FAIL [   0.003s] shop b\n  TRY 2 PASS [   0.003s] shop b\n\
        \x20       FAIL [   0.003s] (3/3) shop c\n     Summary [   0.010s] 3 tests run\n\
        \x20       FAIL [   0.003s] (3/3) shop c";
    for (kind, output, expected) in [
        ("cargo", LIBTEST, "1/1/1, two"),
        ("any", LIBTEST, "1/1/1, two"),
        ("any", TAP, "1/1/2, cart > sums"),
        ("any", "1..3\nok 1 - a\nnot ok 2 - b", "1/1/0, b"),
        ("go", GO, "0/1/0, p.TestA/x"),
        ("nextest", nextest, "2/1/0, shop::c"),
        ("any", "ok then\n3 passed", "none"),
        ("cargo", "   Compiling a", "none"),
    ] {
        assert_eq!(score_of(&mut *reader(kind), output), expected, "{kind}: {output}");
    }
}

#[test]
fn a_peek_counts_each_whole_event_once() {
    let (dir, mut reader) = (tempfile::tempdir().unwrap(), reader("events"));
    let (dir, reader) = (dir.path(), &mut *reader);
    let case = |name: &str, status: &str| {
        let message = r#"é \"status\": \"skipped\""#;
        format!(r#"{{"message": "{message}", "name": "{name}", "status": "{status}"}}"#) + "\n"
    };
    assert_eq!(peek(reader, dir), "none");
    let late = case("c", "failed");
    let (start, end) = late.split_at(late.len() - 1);
    append(dir, "1.events", &(case("a", "passed") + &case("b", "flaky") + start));
    assert_eq!(peek(reader, dir), "2/0/0");
    append(dir, "1.events", end);
    append(dir, "2-1.events", &(case("d", "skipped") + "{\"event\":\"start\",\"name\":\"e\"}\n"));
    assert_eq!(peek(reader, dir), "2/1/1, c, > e");
    let progress = reader.activity().progress;
    assert_eq!(peek(reader, dir), "2/1/1, c, > e");
    assert_eq!(reader.activity().progress, progress);
    assert_eq!(reader.activity().running.as_deref(), Some("e"));

    let mark = |event: &str, name: &str| format!(r#"{{"event":"{event}","name":"{name}"}}"#) + "\n";
    append(dir, "1.events", &(mark("start", r#"g \"h\" \\"#) + &mark("stop", "a")));
    assert_eq!(peek(reader, dir), r#"2/1/1, c, > g "h" \"#);
    append(dir, "1.events", &mark("stop", r#"g \"h\" \\"#));
    assert_eq!(peek(reader, dir), "2/1/1, c, > e");

    append(dir, "1.events", &case("f", "failed").repeat(50));
    assert!(peek(reader, dir).starts_with("2/51/1, c, f"));
    assert_eq!(reader.score().unwrap().failed.len(), MAX_FAILED_SO_FAR);
}

#[test]
fn the_rust_test_that_runs_is_the_first_in_its_list_with_no_result() {
    let (dir, mut reader) = (tempfile::tempdir().unwrap(), reader("cargo"));
    let (dir, reader) = (dir.path(), &mut *reader);
    append(dir, "a-1.list", "a-1\none\nthree\ntwo\n");
    append(dir, "begun", "a-1.list\n");
    let output = "     Running tests/a.rs (/t/deps/a-1)\nrunning 3 tests\ntest three ... ok";
    assert_eq!(score_of(reader, output), "1/0/0");
    assert_eq!(peek(reader, dir), "1/0/0, > tests/a.rs::one");
    score_of(reader, "test one ... ok");
    assert_eq!(peek(reader, dir), "2/0/0, > tests/a.rs::two");
    // It is only a guess, so no hang is pinned on it.
    assert_eq!(reader.activity().running, None);
    assert_eq!(score_of(reader, "test two ... printedok"), "2/0/0");
}
