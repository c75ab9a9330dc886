//! The verdict table, with real Cargo projects.

use crate::support::dice::Dice;
use crate::support::{Run, World};

const MANIFEST: &str =
    "[package]\nname = 'a'\nversion = '0.1.0'\nedition = '2021'\n[lib]\ndoctest = false\n";

/// `edits` turn the base's `src/lib.rs` into the change's.
fn observe(lib: &str, edits: &[(&str, &str)], flags: &[&str]) -> Run {
    let edited = edits.iter().fold(lib.to_owned(), |text, (old, new)| {
        assert!(text.contains(old), "{old}");
        text.replace(old, new)
    });
    let world = World::with_change(
        &[("Cargo.toml", MANIFEST), ("src/lib.rs", lib)],
        &[("src/lib.rs", &edited)],
    );
    world.observe(&[&["main", "--gate=change"], flags].concat())
}

#[test]
fn each_failure_gets_its_own_culprit_and_scope() {
    let lib = "pub fn a() -> u8 { 1 }\n\npub fn b() -> u8 { 7 }\n\npub fn decoy() {}\n
#[cfg(test)]
mod tests {
    #[test]
    fn first() { assert_eq!(super::a(), 1); }

    #[test]
    fn second() { assert_eq!(super::a() + 1, 2); }

    #[test]
    fn worse() { assert_eq!(super::b(), 5); }

    #[test]
    fn inline() { assert_eq!(2 + 2, 4); }

    #[test]
    fn doomed() {}
}
";
    let edits = [
        ("{ 1 }", "{ 3 }"),
        ("{ 7 }", "{ 8 }"),
        ("decoy", "renamed"),
        ("2 + 2, 4", "2 + 2, 5"),
        ("    #[test]\n    fn doomed() {}\n", ""),
    ];
    let run = observe(lib, &edits, &["--reruns=1"])
        .exits(1)
        .says("The change deletes or renames 1 test: tests::doomed.");
    for name in ["first", "second"] {
        let entry = run.blames(name, "APPLICATION_BUG", true);
        assert!(entry["culprit"]["line"] == 1 && entry["confidence"] == "medium", "{entry:#}");
    }
    let worse = run.blames("worse", "APPLICATION_BUG", true);
    assert!(
        worse["evidence"]["base"] == "fails_differently" && worse["culprit"]["line"] == 3,
        "{worse:#}"
    );
    assert_eq!(run.blames("inline", "TEST_BUG", true)["culprit"]["line"], 19);
}

#[test]
fn order_dependence_is_not_mistaken_for_a_flake_or_an_old_failure() {
    let lib = "use std::sync::atomic::{AtomicU8, Ordering::SeqCst};
static DIRTY: AtomicU8 = AtomicU8::new(0);
static READY: AtomicU8 = AtomicU8::new(0);
fn tidy() { DIRTY.store(0, SeqCst) }

fn prepare() { READY.store(1, SeqCst) }
#[test]
fn a_runs_first() { DIRTY.store(1, SeqCst); tidy(); prepare() }
#[test]
fn needs_it_clean() { assert_eq!(DIRTY.load(SeqCst), 0) }
#[test]
fn needs_it_ready() { assert_eq!(READY.load(SeqCst), 1) }
";
    let edits = [("DIRTY.store(0", "DIRTY.store(2"), ("READY.store(1", "READY.store(0")];
    let run =
        observe(lib, &edits, &["--reruns=1", "--", "cargo", "test", "--", "--test-threads=1"])
            .exits(1)
            .says("order-dependent");
    assert_eq!(run.blames("needs_it_clean", "APPLICATION_BUG", true)["culprit"]["line"], 4);
    assert_eq!(run.blames("needs_it_ready", "APPLICATION_BUG", true)["culprit"]["line"], 6);
}

#[test]
fn an_outside_cause_needs_proof_and_wording_is_none() {
    let lib = r#"use std::{net::TcpStream, process::Command};
const FINE: bool = true;
#[test]
fn green() {}
#[test]
fn needs_a_program() { Command::new("made-up-program").status().unwrap(); }
#[test]
fn needs_a_service() { TcpStream::connect("127.0.0.1:5999").unwrap(); }
#[test]
fn only_talks() { assert!(FINE, "connection refused; made-up-program: command not found; rates.test"); }
#[test]
fn phones_home() { let _ = TcpStream::connect("telemetry.test:443"); assert!(FINE); }
"#;
    let run = observe(lib, &[("= true", "= false")], &["--reruns=1"]).exits(1);
    assert_eq!(
        run.blames("needs_a_program", "ENVIRONMENT_ISSUE", false)["evidence"]["outside_cause"]["name"],
        "made-up-program"
    );
    assert_eq!(
        run.blames("needs_a_service", "ENVIRONMENT_ISSUE", false)["evidence"]["outside_cause"]["kind"],
        "missing_service"
    );
    run.blames("only_talks", "APPLICATION_BUG", true);
    run.blames("phones_home", "APPLICATION_BUG", true);
    assert_eq!(run.json()["tests"]["blocked"], 2);
}

#[test]
fn a_change_that_does_not_compile_or_crashes_the_runner_is_in_scope() {
    let lib = "pub fn decoy() {}\n\npub fn a() -> u8 { 1 }\n#[test]\nfn calls() { a(); }\n";
    for (body, stage) in [("{ \"\" }", "build"), ("{ std::process::abort() }", "crash")] {
        let entry = observe(lib, &[("decoy", "renamed"), ("{ 1 }", body)], &["--reruns=1"])
            .exits(1)
            .blames("", "APPLICATION_BUG", true);
        assert!(entry["evidence"]["stage"] == stage && entry["culprit"]["line"] == 3, "{entry:#}");
    }
}

#[test]
fn a_hang_is_in_scope_only_if_the_base_finishes() {
    let world = World::with_change(&[("suite.sh", "true")], &[("suite.sh", "sleep 900")]);
    world.write("budget.toml", "evidence.budget_secs = 600");
    let args = ["--timeout=2", "--gate=change", "--", "sh", "suite.sh"];
    let run = world.observe(&[&["main", "--config=budget.toml"], &args[..]].concat()).exits(1);
    assert_eq!(run.blames("", "APPLICATION_BUG", true)["evidence"]["stage"], "hang");
    world.commit("More", &[("a", "")]);
    world.observe(&[&["HEAD~1"], &args[..]].concat()).exits(124);
}

#[test]
fn a_flake_is_in_scope_only_if_the_change_is_shown_to_cause_it() {
    let every_other_run = Dice::dealing([false, true].into_iter().cycle());
    let world = World::with_change(&[("app.sh", "true")], &[("app.sh", &every_other_run.roll)]);
    world
        .observe(&["main", &every_other_run.flag, "--gate=change", "--", "sh", "app.sh"])
        .exits(1)
        .blames("", "FLAKY_FAILURE", true);
    let again = Dice::dealing([true, false].into_iter().cycle());
    let world = World::with_change(&[("app.sh", &again.roll)], &[("a", "")]);
    world.observe(&["main", &again.flag, "--gate=change", "--", "sh", "app.sh"]).exits(0).blames(
        "",
        "FLAKY_FAILURE",
        false,
    );
}

#[test]
fn an_old_flake_does_not_excuse_a_steady_failure() {
    let fails_at_first = Dice::dealing([false]);
    let world = World::with_change(&[("app.sh", &fails_at_first.roll)], &[("app.sh", "exit 1")]);
    world
        .observe(&["main", &fails_at_first.flag, "--gate=change", "--", "sh", "app.sh"])
        .exits(1)
        .blames("", "APPLICATION_BUG", true);
}

#[test]
fn a_stale_test_needs_a_statement_about_the_culprit_or_a_breaking_version() {
    let base = [("app.sh", "retry_count=3\n"), ("package.json", "{\n\"version\": \"1.4.0\"\n}\n")];
    for (also, verdict) in [
        (("CHANGELOG.md", "- Add a logo."), "APPLICATION_BUG"),
        (("CHANGELOG.md", "- Try harder: the retry count is higher."), "TEST_BUG"),
        (("package.json", "{\n\"version\": \"1.5.0\"\n}\n"), "APPLICATION_BUG"),
        (("package.json", "{\n\"version\": \"2.0.0\"\n}\n"), "TEST_BUG"),
    ] {
        let world = World::with_change(&base, &[("app.sh", "retry_count=5\n"), also]);
        world
            .observe(&["main", "--reruns=0", "--", "grep", "=3", "app.sh"])
            .blames("", verdict, true);
    }
}

#[test]
fn a_green_run_costs_one_run_once_its_base_has_been_seen() {
    let world = World::with_change(&[("a", "1")], &[("a", "2")]);
    let runs = |base| {
        let run = world.observe(&[base, "--all", "-v", "--", "sh", "-c", "echo $((6 * 7)) runs"]);
        run.exits(0).stderr.matches("42 runs").count()
    };
    assert_eq!([runs("main"), runs("main")], [2, 1]);
    // This base was seen as the change.
    world.commit("More", &[("a", "3")]);
    assert_eq!(runs("HEAD~1"), 1);
}
