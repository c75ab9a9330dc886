//! The report, as a person reads it.

use crate::support::terminal::Terminal;
use crate::support::{Run, World, XTASK};
use insta::assert_snapshot;
use regex_lite::Regex;
use serde_json::{Value, json};

const CONFIG: &str = ".cargo/observe.toml";
const SUITE: &str = "[[suite]]\nname = 'shop'\ntest = 'sh test.sh'\n";
const CHECK: &str =
    "n=0\ncheck() { n=$((n + 1)); eval \"$2\" || printf 'not '; echo \"ok $n - $1\"; }\n";

/// A suite of tests, each a name and a condition.
fn suite_of(tests: &[(&str, &str)]) -> String {
    let line = |(name, holds): &(&str, &str)| {
        format!("check {}\n", shlex::try_join([*name, *holds]).unwrap())
    };
    format!("{CHECK}echo 1..{}\n{}", tests.len(), String::from_iter(tests.iter().map(line)))
}

fn entry(test: &str, cause: usize, in_scope: bool) -> Value {
    let diff = format!(
        "@@ -6,3 +6,3 @@ src/part{cause}.rs\n fn total() {{\n-    net + tax\n+    net - tax\n }}\n"
    );
    let culprit = json!({
        "path": format!("src/part{cause}.rs"), "line": 7, "diff": diff,
        "commit": "0123456789abcdef0123456789abcdef01234567", "subject": "Tidy the totals",
    });
    json!({
        "test": test, "path": "tests/cart.rs", "line": 12, "suite": "shop",
        "verdict": "APPLICATION_BUG", "confidence": "medium", "in_scope": in_scope,
        "rationale": "It failed in all 4 runs. It passes on the base. The edit is enough to cause it.",
        "advice": "Fix the code. If the new behaviour is meant, update the test instead.",
        "excerpt": "assertion `left == right` failed\n  left: 80\n right: 120",
        "culprit": if in_scope { culprit } else { Value::Null },
    })
}

/// A world with a saved report, `in.json`.
fn with_saved(entries: Vec<Value>, more: Value) -> World {
    let mut report = json!({
        "schema_version": 1, "mode": "OBSERVED", "isolation": "microvm", "summary": "Some failed.",
        "tests": { "passed": 9 }, "asked": { "against": "main" }, "classifications": entries,
    });
    report.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    let mut world = World::new();
    world.write("in.json", &report.to_string());
    std::os::unix::fs::symlink(XTASK, world.dir.join("bin/xtask")).unwrap();
    world.set("TERM", "xterm");
    world
}

fn on_screen(world: &World, columns: u16) -> String {
    let mut command = world.command(XTASK);
    command.args(["observe", "--json-in=in.json"]);
    let mut terminal = Terminal::start(command, (24, columns));
    terminal.wait();
    terminal.shown().replace('\r', "")
}

fn without_colours(text: &str) -> String {
    Regex::new(r"\x1b\[\d+m").unwrap().replace_all(text, "").into_owned()
}

fn a_bit_of_everything() -> World {
    let flake = json!({
        "test": "picks_an_offer", "verdict": "FLAKY_FAILURE", "in_scope": false,
        "rationale": "It fails at times.", "advice": "It is worth fixing separately.",
    });
    let mut entries = Vec::from_iter((1..=30).map(|n| entry(&format!("old_{n}"), 0, false)));
    entries.extend([flake, entry("adds_tax", 1, true), entry("合計に税を足す", 1, true)]);
    let new_tests = json!([
        { "test": "is_idle", "fails_without_change": false },
        { "test": "rounds", "fails_without_change": true },
    ]);
    with_saved(entries, json!({ "new_tests": new_tests }))
}

#[test]
fn a_terminal_gets_colours_and_wrapped_text_but_a_whole_command() {
    let shown = on_screen(&a_bit_of_everything(), 50);
    assert!(shown.contains("\x1b[31m-     net + tax") && shown.contains("\x1b[32m+     net - tax"));
    assert_snapshot!(without_colours(&shown), @r"

    APPLICATION_BUG  this change, medium confidence,
      2 tests
      test     adds_tax  tests/cart.rs:12
      test     合計に税を足す  tests/cart.rs:12
      | assertion `left == right` failed
      |   left: 80
      |  right: 120
      culprit  src/part1.rs:7
      commit   012345678 Tidy the totals
           6 |   fn total() {
             | -     net + tax
           7 | +     net - tax
           8 |   }
      why      It failed in all 4 runs. It passes on
               the base. The edit is enough to cause
               it.
      next     Fix the code. If the new behaviour is
               meant, update the test instead.
      debug    xtask debug 'adds_tax' --against main

    FLAKY_FAILURE  not this change, low confidence
      test     picks_an_offer
      why      It fails at times.
      next     It is worth fixing separately.

    30 old failures, not this change: old_1, old_2,
      old_3, old_4, old_5 and 25 more

    note: 1 of the 2 new tests also passes without the
          change:
          is_idle
    --json-only lists every failure.
    FAILED  Some failed.  [isolation: microvm]
    Do not push: 2 failures to fix first.
    ");
}

#[test]
fn a_job_s_summary_and_annotations_say_the_same_of_the_pull_request() {
    let mut world = a_bit_of_everything();
    world.set("GITHUB_ACTIONS", "true").set("GITHUB_STEP_SUMMARY", "summary.md");
    world.set("GITHUB_REF", "refs/pull/7/merge");
    let stdout = world.xtask(&["observe", "--json-in=in.json"]).exits(0).stdout;
    let annotations = Vec::from_iter(stdout.lines().filter(|line| line.starts_with("::")));
    let summary = world.text_of("summary.md");
    assert_snapshot!(format!("{summary}{}", annotations.join("\n").replace("%0A", "%0A\n")), @r#"
    ## 33 failures, 2 from this change

    > **OBSERVED**: tested an unrecorded commit, in a microVM (isolation: microvm).

    Some failed.

    | Verdict | Test | Confidence | Scope |
    |---|---|---|---|
    | APPLICATION_BUG | <code>adds_tax</code> and 1 more | medium | change |
    | FLAKY_FAILURE | <code>picks_an_offer</code> | low | pre-existing |

    **APPLICATION_BUG**: <code>adds_tax</code> in <code>tests/cart.rs:12</code>, <code>合計に税を足す</code> in <code>tests/cart.rs:12</code>

    <pre lang="text"><code>assertion &#96;left == right&#96; failed&#10;  left: 80&#10; right: 120</code></pre>

    Culprit: <code>src/part1.rs:7</code><br>Commit: <code>012345678 Tidy the totals</code>

    <pre lang="diff"><code>&#64;&#64; -6,3 +6,3 &#64;&#64; src/part1.rs&#10; fn total() {&#10;-    net + tax&#10;+    net - tax&#10; }</code></pre>

    It failed in all 4 runs. It passes on the base. The edit is enough to cause it.<br>Next: Fix the code. If the new behaviour is meant, update the test instead.

    <pre lang="sh"><code>xtask debug 'adds_tax' --pr 7</code></pre>

    - <code>picks_an_offer</code><br>It fails at times.<br>Next: It is worth fixing separately.

    30 old failures, not this change: <code>old_1, old_2, old_3, old_4, old_5, old_6, old_7, old_8, old_9, old_10, old_11, old_12, old_13, old_14, old_15, old_16, old_17, old_18, old_19, old_20, old_21, old_22, old_23, old_24, old_25, old_26, old_27, old_28, old_29, old_30</code>

    1 of the 2 new tests also passes without the change:

    - <code>is_idle</code>

    <!-- -->

    **Do not merge: 2 failures to fix first.**

    ::error file=src/part1.rs,line=7,title=APPLICATION_BUG%3A adds_tax%2C 合計に税を足す::It failed in all 4 runs. It passes on the base. The edit is enough to cause it. Fix the code. If the new behaviour is meant, update the test instead.%0A
    %0A
    assertion `left == right` failed%0A
      left: 80%0A
     right: 120%0A
    %0A
    Commit: 012345678 Tidy the totals%0A
    @@ -6,3 +6,3 @@ src/part1.rs%0A
     fn total() {%0A
    -    net + tax%0A
    +    net - tax%0A
     }%0A
    %0A
    xtask debug 'adds_tax' --pr 7
    ::warning title=FLAKY_FAILURE%3A picks_an_offer::It fails at times. It is worth fixing separately.
    ::warning title=30 old failures%2C not this change::old_1, old_2, old_3, old_4, old_5, old_6, old_7, old_8, old_9, old_10, old_11, old_12, old_13, old_14, old_15, old_16, old_17, old_18, old_19, old_20, old_21, old_22, old_23, old_24, old_25, old_26, old_27, old_28, old_29, old_30
    ::notice title=New tests::1 of the 2 new tests also passes without the change: is_idle
    "#);
}

#[test]
fn a_saved_report_cannot_put_its_own_command_before_a_reviewer() {
    let mut forged = entry("adds_tax", 1, true);
    forged["command"] = "run-this".into();
    let asked =
        json!({ "pr": 7, "env": ["THEIR_KEY"], "no_sandbox": true, "backend": "namespace" });
    let mut world = with_saved(vec![forged], json!({ "asked": asked }));
    world.set("GITHUB_ACTIONS", "true").set("GITHUB_STEP_SUMMARY", "summary.md");
    let run = world.xtask(&["observe", "--json-in=in.json"]).exits(0);
    run.never_says("run-this").never_says("--no-sandbox").says("Do not merge");
    assert!(world.text_of("summary.md").contains(">xtask debug 'adds_tax' --pr 7<"));
}

#[test]
fn two_hundred_failures_fit_on_two_screens() {
    for causes in [1, 5, 200] {
        let name =
            |n| format!("tests/integration/test_cart.py::TestTotals::test_adds_up[case-{n}]");
        let entries = (0..260).map(|n| entry(&name(n), n % causes, n < 200)).collect();
        let notes = Vec::from_iter((0..40).map(|n| format!("Skipped the suite {n}.")));
        let shown =
            without_colours(&on_screen(&with_saved(entries, json!({ "notes": notes })), 80));
        let height: usize = shown.lines().map(|it| it.chars().count().div_ceil(80).max(1)).sum();
        assert!(height <= 100, "{height} lines:\n{shown}");
        assert!(
            shown.matches("xtask debug").count() >= if causes == 200 { 3 } else { causes },
            "{shown}"
        );
        assert!(shown.contains("60 old failures"), "{shown}");
        assert_eq!(shown.lines().last(), Some("Do not push: 200 failures to fix first."));
    }
}

#[test]
fn each_culprit_has_the_commit_that_brought_it() {
    let tests = [
        ("added", "! grep -q bad added"),
        ("removed", "head -n 2 removed | grep -q keep"),
        ("new", "[ ! -e new ]"),
        ("gone", "[ -e gone ]"),
        ("renamed", "! cat *place | grep -q bad"),
        ("staged", "! grep -q bad staged"),
        ("tally requirement", "! grep -q tally==2.0.0 requirements.txt"),
    ];
    let world = World::new();
    let prose = String::from_iter((1..=9).map(|n| format!("line {n} of a file that moves\n")));
    let base = [
        (CONFIG, SUITE),
        ("test.sh", &suite_of(&tests)),
        (".gitattributes", "* diff=spy filter=spy\n"),
        ("added", "a\nb\nc\n"),
        ("removed", "a\nkeep\nb\nc\nkeep\n"),
        ("gone", "something\n"),
        ("old-place", &prose),
        ("staged", "a\nb\nc\n"),
        ("requirements.txt", "tally==1.0.0\n"),
    ];
    world.commit("Start", &base);
    world.sh("git checkout -qb side; sed -i 2d removed; git commit -qam Remove").exits(0);
    world.sh("git checkout -qb topic main; git rm -q gone; git commit -qm Delete").exits(0);
    world.commit("Add", &[("added", "a\nbad\nb\nc\n"), ("new", "another thing\n")]);
    world.commit("Pin", &[("requirements.txt", "tally==2.0.0\n")]);
    world.commit("Spoil", &[("old-place", &prose.replace("line 5", "bad 5"))]);
    world
        .sh("git merge -q --no-edit side; git mv old-place new-place; git commit -qm Move")
        .exits(0);
    let bystanders =
        [("added", "a\nbad\nb\nz\n"), ("removed", "a\nb\nc\n"), ("staged", "z\nb\nc\n")];
    world.commit("Stand by", &bystanders);
    world.sh("echo bad >>staged; git add staged; git branch -qu main").exits(0);
    world.git(&["config", "--global", "diff.spy.textconv", "touch $HOME/spied; cat"]);

    world.observe(&["--reruns=1", "--json-out=../saved"]).exits(0).never_says("+tally");
    let run = world.sh("cat ../saved");
    let mut told = String::new();
    for (test, _) in tests {
        let Value::Object(culprit) = &run.blames(test, "APPLICATION_BUG", true)["culprit"] else {
            panic!("{run:?}");
        };
        let subject =
            culprit["commit"].as_str().map(|id| world.git(&["log", "-1", "--format=%s", id]));
        assert_eq!(culprit["subject"], subject.clone().unwrap_or_default());
        assert_eq!(culprit["uncommitted"], subject.is_none());
        told += &format!("{test}: {subject:?}\n{}", culprit["diff"].as_str().unwrap());
    }
    assert_snapshot!(told, @r#"
    added: Some("Add")
    @@ -1,2 +1,3 @@ added
     a
    +bad
     b
    removed: Some("Remove")
    @@ -1,4 +1,3 @@ removed
     a
    -keep
     b
     c
    new: Some("Add")
    @@ -1,0 +1,1 @@ new (new file)
    +another thing
    gone: Some("Delete")
    @@ -1,1 +1,0 @@ gone (deleted)
    -something
    renamed: Some("Spoil")
    @@ -3,5 +3,5 @@ new-place (moved from old-place)
     line 3 of a file that moves
     line 4 of a file that moves
    -line 5 of a file that moves
    +bad 5 of a file that moves
     line 6 of a file that moves
     line 7 of a file that moves
    staged: None
    @@ -2,2 +2,3 @@ staged
     b
     c
    +bad
    tally requirement: Some("Pin")
    @@ -1,1 +1,1 @@ requirements.txt
    -tally==1.0.0
    +tally==2.0.0
    "#);
    assert!(!world.home.join("spied").exists());
}

#[test]
fn a_clone_without_its_history_names_the_right_commit_or_none() {
    let suite = suite_of(&[("opens", "true"), ("is_good", "! grep -q bad data")]);
    let mut world = World::with_change(
        &[(CONFIG, SUITE), ("test.sh", &suite), ("data", "a\nb\nc\n")],
        &[("data", "bad\nb\nc\n")],
    );
    let spoiler = world.git(&["rev-parse", "HEAD"]);
    world.commit("Stand by", &[("data", "bad\nb\nz\n")]);
    world
        .sh("git config uploadpack.allowFilter 1; git config uploadpack.allowAnySHA1InWant 1")
        .exits(0);
    let origin = world.repo.clone();
    for (index, lack) in ["--depth=1 --no-single-branch", "--filter=blob:none"].iter().enumerate() {
        world.sh(&format!("git clone -q {lack} file://{} ../{index}", origin.display())).exits(0);
        world.repo = world.dir.join(index.to_string());
        world.observe(&["origin/main", "--reruns=1", "--json-out=../saved"]);
        let culprit = &world.sh("cat ../saved").entry("is_good")["culprit"];
        assert!(culprit["commit"].is_null() || culprit["commit"] == spoiler, "{culprit:#}");
        assert!(culprit["diff"].as_str().unwrap().contains("\n+bad\n"), "{culprit:#}");
    }
}

fn command_in(run: &Run) -> &str {
    let line = run.stdout.lines().find_map(|line| line.strip_prefix("  debug    "));
    line.unwrap_or_else(|| panic!("{run:?}"))
}

/// The words that the report's first command gives the tool, when a shell runs it.
fn pasted(world: &World, run: &Run) -> String {
    world.sh(&command_in(run).replace(XTASK, "printf '<%s>'")).exits(0).stdout
}

#[test]
fn the_command_repeats_the_run_and_a_name_in_it_does_nothing() {
    let name = "-x '; touch owned; $(touch owned)";
    let suite = suite_of(&[("opens", "true"), (name, "[ ! -e broken ]")]);
    let mut world = World::with_change(&[("test.sh", &suite)], &[("broken", "")]);
    world.program("smolvm", "exit 1");
    world.set("COLOUR", "teal");
    let flags =
        "observe main --worktree --reruns=1 --env COLOUR --allow-host *.a.test -- sh test.sh";
    let run = world.xtask(&Vec::from_iter(flags.split(' '))).exits(0);
    assert_eq!(
        pasted(&world, &run),
        format!(
            "<debug>< {name}><--against><main><--backend><namespace><--test-command><sh test.sh>\
             <--allow-host><*.a.test><--env><COLOUR><--worktree>"
        )
    );
    let elsewhere = world.sh(&format!("mkdir below; cd below; {XTASK} show")).exits(0);
    world.sh(&format!("cd below; {}", command_in(&elsewhere))).says("not ok 2");
    assert!(!world.repo.join("owned").exists());
}

#[test]
fn the_hook_s_command_names_the_pushed_commit_and_its_report_is_kept() {
    let world = World::published().hooked();
    world.branch("red", "main", "broken");
    let [red, main] = ["red", "main"].map(|name| world.git(&["rev-parse", "--short=12", name]));
    let push = world.push("origin red").exits(1).says("Do not push");
    let words = pasted(&world, &push);
    assert!(words.ends_with(&format!("<--rev><{red}><--against><{main}>")), "{words}");
    let shown = world.xtask(&["show"]).exits(0).says("is of red (").never_says("has moved");
    world.sh(command_in(&shown)).says("not ok");
}

#[test]
fn a_commit_that_touches_up_the_culprit_does_not_hide_the_one_that_broke_it() {
    let tests = suite_of(&[("sums", "! grep -q minus sum")]);
    let world = World::new();
    world.commit("Start", &[(CONFIG, SUITE), ("test.sh", &tests), ("sum", "a plus b\n")]);
    world.git(&["checkout", "-qb", "topic"]);
    world.commit("Break", &[("sum", "a minus b\n")]);
    let broke = world.git(&["rev-parse", "HEAD"]);
    world.commit("Format", &[("sum", "  a  minus  b\n")]);
    let culprit = || world.observe(&["main", "--reruns=1"]).entry("sums")["culprit"].clone();
    assert_eq!(culprit()["commit"], broke);

    world.commit("Rename", &[("sum", "  x  minus  y\n")]);
    assert_eq!(culprit()["other_commits"][0], broke);

    let run = world.observe(&["--rev=HEAD~2", "--against=HEAD~3", "--reruns=1"]);
    let command = run.entry("sums")["command"].to_string();
    assert!(command.contains(&broke[..12]) && !command.contains("HEAD"), "{command}");
}

#[test]
fn a_test_that_was_red_already_has_an_entry_apart_from_one_that_passed() {
    let mut red = entry("was_red", 1, true);
    red["evidence"] = json!({ "base": "fails_differently" });
    let entries = vec![entry("one", 1, true), red, entry("two", 1, true)];
    let shown = without_colours(&on_screen(&with_saved(entries, json!({})), 100));
    assert!(
        shown.matches("APPLICATION_BUG").count() == 2 && shown.contains(", 2 tests"),
        "{shown}"
    );
}
