//! The check of new tests, against a lab whose script reads the files of each trial's tree.

use crate::inquiry::diff::Diff;
use crate::inquiry::{Brief, Sitting, check_new_tests};
use crate::lab::Lab;
use crate::model::*;
use anyhow::{Result, bail};
use std::time::Duration;

/// Each file's path, and its text on the base and with the change.
struct Files<'a>(&'a [(&'a str, &'a str, &'a str)]);

impl Sources for Files<'_> {
    fn is_compared(&self) -> bool {
        true
    }

    fn hunks(&self) -> Result<Vec<Hunk>> {
        let mut hunks = Vec::new();
        for (path, old, new) in self.0 {
            let [old, new] = [old, new].map(|it| Vec::from_iter(it.lines().map(str::to_owned)));
            let fate = if old.is_empty() { Fate::Added } else { Fate::Edited };
            let edits = similar::capture_diff_slices(similar::Algorithm::Myers, &old, &new);
            for edit in edits.iter().filter(|it| it.tag() != similar::DiffTag::Equal) {
                let (from, to) = (edit.old_range(), edit.new_range());
                let (old_line, line) = (from.start as u32 + 1, to.start as u32 + 1);
                let (removed, added) = (old[from].to_vec(), new[to].to_vec());
                hunks.push(Hunk { path: path.to_string(), line, old_line, removed, added, fate });
            }
        }
        Ok(hunks)
    }

    fn read(&self, path: &str) -> SourceFile {
        self.0.iter().find(|it| it.0 == path).map_or("", |it| it.2).to_owned().into()
    }

    fn read_base(&self, path: &str) -> SourceFile {
        self.0.iter().find(|it| it.0 == path).map_or("", |it| it.1).to_owned().into()
    }

    fn lines_with(&self, _: &str, _: &str, _: usize) -> Vec<String> {
        Vec::new()
    }

    fn commit_messages(&self) -> Vec<String> {
        Vec::new()
    }
}

struct Run<'a> {
    experiment: &'a Experiment,
    diff: Diff<'a>,
    /// From 0.
    number: usize,
}

impl Run<'_> {
    fn text(&self, path: &str) -> String {
        self.diff.text_in(&self.experiment.version, path).to_string()
    }

    fn is_of_change(&self) -> bool {
        self.experiment.version == Version::Change
    }
}

type Script<'a> = &'a dyn Fn(Run) -> Result<Results>;

struct Scripted<'a> {
    files: &'a Files<'a>,
    script: Script<'a>,
    trials: usize,
}

impl Lab for Scripted<'_> {
    fn run(&mut self, experiment: &Experiment, _: Duration) -> Result<Trial> {
        let run = Run { experiment, diff: Diff::of(self.files), number: self.trials };
        self.trials += 1;
        Ok(Trial { results: (self.script)(run)?, ..Trial::default() })
    }

    fn inspect(&mut self, _: &Question) -> Result<bool> {
        Ok(false)
    }

    fn locate(&self, case: &TestCase, _: &Version) -> Option<Location> {
        let function = format!(" {}(", case.name.split('[').next()?);
        self.files.0.iter().find_map(|(path, _, text)| {
            let at = text.lines().position(|line| line.contains(&function))?;
            Some(Location { path: path.to_string(), line: at as u32 + 1 })
        })
    }

    fn is_installed_from(&self, _: &str) -> bool {
        false
    }
}

/// Of names, in which `!` marks a test that fails and `~` one that is skipped.
fn results(names: &str) -> Results {
    let case = |name: &str| TestCase {
        name: name.trim_start_matches(['!', '~']).into(),
        status: match &name[..1] {
            "!" => Status::Failed,
            "~" => Status::Skipped,
            _ => Status::Passed,
        },
        ..TestCase::default()
    };
    Results { cases: names.split_whitespace().map(case).collect(), ..Results::default() }
}

fn broken(stage: Stage, output: &str, test: Option<&str>) -> Results {
    let failure = Failure { output: output.into(), ..Failure::default() };
    let breakage = Breakage { stage, failure, location: None, test: test.map(Into::into) };
    Results { breakage: Some(breakage), ..Results::default() }
}

fn sitting(base: &str, change: &str) -> Sitting {
    let budget = Duration::from_secs(100);
    Sitting {
        brief: Brief { can_select: true, reruns: 3, budget, ..Brief::default() },
        cases: results(change).cases,
        base: Some(results(base)),
        ..Sitting::default()
    }
}

/// The tests as `results` takes them, the notes, and the number of trials.
fn check(
    files: &[(&str, &str, &str)],
    sitting: Sitting,
    script: impl Fn(Run) -> Result<Results>,
) -> (String, String, usize) {
    let files = Files(files);
    let mut lab = Scripted { files: &files, script: &script, trials: 0 };
    let checked = check_new_tests(&mut lab, &files, &sitting, &|_| true);
    let told =
        |it: &NewTest| format!("{}{}", if it.fails_without_change { "!" } else { "" }, it.test);
    (Vec::from_iter(checked.tests.iter().map(told)).join(" "), checked.notes.join("\n"), lab.trials)
}

const FIX: (&str, &str, &str) = ("app.py", "x = 1\n", "x = 2\n");
const TWO_TESTS: [(&str, &str, &str); 2] =
    [FIX, ("test_app.py", "", "def test_a():\n    a()\n\ndef test_b():\n    b()\n")];

fn check_two(script: impl Fn(Run) -> Result<Results>) -> (String, String, usize) {
    check(&TWO_TESTS, sitting("", "test_a test_b"), script)
}

#[test]
fn a_failure_is_seen_twice_and_must_not_come_with_the_change_too() {
    let told = check_two(|run| {
        assert_eq!(run.text("test_app.py").trim(), TWO_TESTS[1].2.trim());
        Ok(results(if run.text("app.py").contains('2') { "test_a" } else { "!test_a test_b" }))
    });
    assert_eq!(told, ("!test_a test_b".into(), String::new(), 3));

    let (tests, notes, _) =
        check_two(|run| Ok(results(if run.number == 0 { "!test_a test_b" } else { "test_a" })));
    assert!(tests == "test_b" && notes.contains("differs from run to run): test_a."), "{notes}");

    let needs_suite =
        |run: Run| Ok(results(if run.experiment.is_whole() { "test_a" } else { "!test_a test_b" }));
    assert_eq!(check_two(needs_suite).0, "test_a test_b");
}

#[test]
fn what_a_trial_does_not_show_is_only_noted() {
    let scripts: [Script; 5] = [
        &|_| Ok(results("~test_a")),
        &|_| Ok(broken(Stage::Setup, "", None)),
        &|_| Ok(broken(Stage::Build, "app.py:1: no good", None)),
        &|_| Ok(broken(Stage::Hang, "", None)),
        &|_| bail!("the guest is gone"),
    ];
    for script in scripts {
        let (tests, notes, _) = check_two(script);
        assert!(
            tests.is_empty() && notes.contains("test_a") && notes.contains("test_b"),
            "{notes}"
        );
    }
}

#[test]
fn a_test_that_hangs_fails_and_the_next_one_still_runs() {
    let (tests, ..) = check_two(|run| match &run.experiment.tests {
        Tests::Only(cases) if !run.is_of_change() && cases[0].name == "test_a" => {
            Ok(broken(Stage::Hang, "", Some("test_a")))
        }
        _ => Ok(results("test_a test_b")),
    });
    assert_eq!(tests, "!test_a test_b");
}

#[test]
fn a_new_row_is_new_and_a_renamed_or_failing_test_is_not() {
    let old = "@rows(1)\ndef test_row(x):\n    f(x)\n\ndef test_old():\n    g()\n";
    let new = "@rows(1, 2)\ndef test_row(x):\n    f(x)\n\ndef test_new():\n    g()\n\ndef test_red():\n    h()\n";
    let runs = sitting("test_row[1] test_old", "test_row[1] test_row[2] test_new !test_red");
    let told =
        check(&[FIX, ("test_app.py", old, new)], runs, |_| Ok(results("test_row[2] test_new")));
    assert_eq!(told, ("test_row[2]".into(), String::new(), 1));
}

#[test]
fn a_row_that_is_put_first_is_not_taken_for_the_one_that_it_renumbers() {
    let table = ("test_app.py", "@rows(A)\ndef test_row(x):\n", "@rows(B, A)\ndef test_row(x):\n");
    let runs = sitting("test_row[x0]", "test_row[x0] test_row[x1]");
    let (tests, ..) = check(&[FIX, table], runs, |run| {
        Ok(results(if run.is_of_change() { "test_row[x0]" } else { "!test_row[x0] test_row[x1]" }))
    });
    assert_eq!(tests, "!test_row[x0]");
}

#[test]
fn a_test_that_comes_from_another_shard_is_not_new() {
    let runs = Sitting { is_shard: true, ..sitting("", "elsewhere test_b") };
    let (tests, ..) = check(&TWO_TESTS, runs, |run| {
        Ok(results(if run.experiment.version == Version::Base {
            "elsewhere"
        } else {
            "elsewhere test_b"
        }))
    });
    assert_eq!(tests, "test_b");
}

#[test]
fn a_change_of_tests_alone_needs_no_trial() {
    let told = check(&TWO_TESTS[1..], sitting("", "test_a test_b"), |_| bail!("not due"));
    assert_eq!(told, ("test_a test_b".into(), String::new(), 0));
}

#[test]
fn a_test_that_does_not_build_takes_no_other_down() {
    let tests = "package p\n\nfunc helper() {\n\tMul()\n}\n\nfunc TestMul() {\n\thelper()\n}\n\nfunc TestIdle() {\n}\n";
    let files =
        [("p/p.go", "package p\n", "package p\nfunc Mul() {}\n"), ("p/p_test.go", "", tests)];
    let (tests, notes, _) = check(&files, sitting("", "TestMul TestIdle"), |run| {
        let text = run.text("p/p_test.go");
        let call = text.lines().position(|line| line.starts_with('\t'));
        Ok(call.map_or(results("TestIdle"), |at| {
            broken(Stage::Build, &format!("./p_test.go:{}:2: undefined", at + 1), None)
        }))
    });
    assert_eq!((&*tests, &*notes), ("!TestMul TestIdle", ""));
}

#[test]
fn the_tests_get_their_dependencies_and_settings_but_no_other_version() {
    let manifests = [
        (
            "Cargo.toml",
            "[dependencies]\nlib = 'old'\n",
            "[dependencies]\nlib = 'bumped'\n[dev-dependencies]\nmock = '1'\n",
        ),
        ("Cargo.lock", "lib old-1\nmock\n", "lib bumped-2\nmock\n"),
        (
            "package.json",
            r#"{"dependencies":{"lib":"old"}}"#,
            r#"{"dependencies":{"lib":"bumped"},"devDependencies":{"mock":"1"}}"#,
        ),
        (
            "pyproject.toml",
            "project.dependencies = ['old']",
            "project.dependencies = ['bumped']\ndependency-groups.dev = ['mock']",
        ),
        ("go.mod", "require lib v1-old\n", "require (\n\tlib v2-bumped\n\tmock v1\n)\n"),
        (
            "CMakeLists.txt",
            "add_library(a old.c)\n",
            "add_library(a bumped.c)\nadd_test(\n  NAME mock\n)\n",
        ),
    ];
    let files = [&TWO_TESTS[..], &manifests].concat();
    let (tests, ..) = check(&files, sitting("", "test_a"), |run| {
        for text in manifests.map(|(path, ..)| run.text(path)) {
            assert!(
                text.contains("old") && text.contains("mock") && !text.contains("bumped"),
                "{text}"
            );
        }
        Ok(results("test_a"))
    });
    assert_eq!(tests, "test_a");
}

#[test]
fn a_package_that_the_code_needs_too_makes_no_test_fail() {
    let files = [&TWO_TESTS[..], &[("requirements.txt", "a\n", "a\nyaml\n")]].concat();
    let error = "test_app.py:2: in test_a\nNo module named 'yaml'";
    let (tests, notes, _) =
        check(&files, sitting("", "test_a"), |_| Ok(broken(Stage::Crash, error, None)));
    assert!(tests.is_empty() && notes.contains("a package is missing"), "{notes}");
}
