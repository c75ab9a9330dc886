//! Detection, from the files of a commit to the scripts that a guest would run.

use super::{Selection, Suite, detect};
use crate::change::{Git, Repo, Store, Tree};
use crate::config::ConfigFile;
use crate::exit::{NOT_OBSERVED, USAGE, status_of};
use camino::Utf8Path;
use std::fs;
use std::sync::Arc;

type Files<'a> = &'a [(&'a str, &'a str)];

const CRATE: &str = "[package]\nname = 'a'";
const PYTEST: &str = "def test_it(): pass";
const UNITTEST: &str = "class A(TestCase):\n    def test_it(self): pass";
const JEST: &str = r#"{"scripts": {"test": "jest"}, "devDependencies": {"jest": "1"}}"#;

fn try_suites(files: Files, config: &str, command: &[&str]) -> anyhow::Result<Vec<Suite>> {
    let scratch = tempfile::tempdir().unwrap();
    let dir = Utf8Path::from_path(scratch.path()).unwrap();
    for (path, content) in files {
        fs::create_dir_all(dir.join(path).parent().unwrap()).unwrap();
        fs::write(dir.join(path), content).unwrap();
    }
    let git = Git::at(dir).with_env("GIT_CONFIG_GLOBAL", "/dev/null");
    git.text(&["init", "--quiet"]).unwrap();
    git.text(&["add", "--all", "--force"]).unwrap();
    let id = git.text(&["write-tree"]).unwrap();
    let store = Store::create(&Repo::around(dir).unwrap(), &dir.join("store")).unwrap();
    let tree = Tree::load(&Arc::new(store), id.trim()).unwrap();
    let command: Vec<String> = command.iter().map(|word| word.to_string()).collect();
    detect(&tree, &ConfigFile::parse(config).unwrap().suites, &command, "")
}

fn suite(files: Files, command: &[&str]) -> Suite {
    let mut suites = try_suites(files, "", command).unwrap();
    assert_eq!(suites.len(), 1);
    suites.remove(0)
}

/// `directory:runner` for each suite.
fn found(files: Files) -> String {
    let suites = try_suites(files, "", &[]).unwrap_or_default();
    let names = suites.iter().map(|suite| format!("{}:{}", suite.dir, suite.runner.name()));
    names.collect::<Vec<_>>().join(" ")
}

#[test]
fn suites_are_found_and_samples_are_not() {
    let workspace = r#"{"workspaces": ["packages/*"], "scripts": {"test": "turbo test"}}"#;
    let searching = r#"{"workspaces": ["packages/*"], "scripts": {"test": "vitest"}}"#;
    let placeholder = r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#;
    let cases: &[(Files, &str)] = &[
        (
            &[("Cargo.toml", "[workspace]"), ("a/Cargo.toml", CRATE), ("web/package.json", JEST)],
            ":cargo web:jest",
        ),
        (
            &[("Cargo.toml", CRATE), ("examples/x/package.json", JEST), ("tests/y/go.mod", "")],
            ":cargo",
        ),
        (
            &[("a/Cargo.toml", CRATE), ("xtask/Cargo.toml", "[dependencies]\nxtask-observe = '1'")],
            "a:cargo",
        ),
        (&[("Cargo.toml", CRATE), (".config/nextest.toml", "")], ":nextest"),
        (&[("Cargo.toml", CRATE), ("pyproject.toml", ""), ("package.json", placeholder)], ":cargo"),
        (
            &[
                ("package.json", workspace),
                ("packages/a/package.json", JEST),
                ("packages/b/package.json", "{}"),
            ],
            "packages/a:jest",
        ),
        (&[("package.json", searching), ("packages/a/package.json", JEST)], ":vitest"),
        (&[("package.json", &format!("\u{feff}{JEST}\r\n"))], ":jest"),
        (&[("a.test.mjs", "import test from 'node:test'")], ":node"),
        (
            &[("setup.py", ""), ("tests/test_a.py", PYTEST), ("docs/requirements.txt", "")],
            ":pytest",
        ),
        (&[("setup.py", ""), ("tests/test_a.py", UNITTEST)], ":unittest"),
        (&[("setup.py", ""), ("a/test_a.py", UNITTEST), ("b/test_b.py", UNITTEST)], ":pytest"),
        (
            &[("pyproject.toml", ""), ("api/pyproject.toml", ""), ("api/test_a.py", PYTEST)],
            "api:pytest",
        ),
        (&[("go.mod", ""), ("a_test.go", ""), ("tools/go.mod", "")], ":go"),
        (&[("README.md", "")], ""),
    ];
    for (files, expected) in cases {
        assert_eq!(found(files), *expected, "{files:?}");
    }
}

#[test]
fn the_tests_are_picked_out_of_npm_scripts() {
    // The scripts, the build, and how each suite's line starts.
    let cases: &[(&str, &str, &[&str])] = &[
        (
            r#""test": "eslint . && nyc -r text mocha -R dot a && nyc report""#,
            "",
            &["mocha a --reporter"],
        ),
        (
            r#""pretest": "npm run lint && tsc", "lint": "x", "test": "c8 node --test""#,
            "tsc\n",
            &["node --test-reporter"],
        ),
        (
            r#""test": "run-s test:*", "test:a": "cross-env A=b jest", "test:types": "tsc""#,
            "",
            &["A=b jest --"],
        ),
        (
            r#""test": "tsc --noEmit && yarn unit -t x", "unit": "npx vitest run""#,
            "",
            &["vitest run --"],
        ),
        (r#""test": "mocha a && node test/b.js""#, "", &["mocha a", "sh -c 'node test/b.js'"]),
        (r#""test": "istanbul cover _mocha -- -u tdd""#, "", &["_mocha -u tdd"]),
        (
            r#""test": "nyc --require ts-node/register mocha""#,
            "",
            &["nyc '--check-coverage=false' --require"],
        ),
        (
            r#""test": "node --expose-gc node_modules/.bin/jest""#,
            "",
            &["node --expose-gc node_modules/.bin/jest --"],
        ),
        (r#""prepare": "husky", "test": "jest""#, "", &["jest"]),
        (
            r#""prepare": "tsc", "test": "jest""#,
            "(cd \"$OBSERVE_ROOT\"/. && npm run --silent prepare)\n",
            &["jest"],
        ),
        (r#""test": "xo && ava""#, "", &["sh -c 'ava --tap'"]),
        (r#""test": "cd test && mocha""#, "", &["sh -c 'npm run test'"]),
        (r#""test": "npm test""#, "", &["sh -c 'npm run test'"]),
    ];
    for (scripts, build, starts) in cases {
        let package = format!(r#"{{"scripts": {{{scripts}}}}}"#);
        let suites = try_suites(&[("package.json", &package)], "", &[]).unwrap();
        assert_eq!(suites.len(), starts.len(), "{scripts}");
        for (suite, start) in suites.iter().zip(*starts) {
            let line = suite.runner.script(Selection::All);
            assert!(line.starts_with(start), "{scripts}: {line}");
            assert_eq!(suite.build.as_deref().unwrap_or("").trim_start_matches("set -e\n"), *build);
        }
    }
}

#[test]
fn a_known_command_keeps_its_flags() {
    let files = [("Cargo.toml", CRATE), ("package.json", JEST)];
    let cases: &[(&[&str], &str, &str)] = &[
        (
            &["cargo", "test", "--features", "x", "--", "--skip", "y"],
            "cargo",
            "cargo test --features x --no-fail-fast",
        ),
        (&["A=b c", "pytest", "-k", "x or y"], "pytest", "A='b c' pytest -k 'x or y' -p"),
        (&["uv run python -m unittest -v a.b"], "unittest", "python -m observe_unittest -v a.b"),
        (&["npm", "test", "--", "cart"], "jest", "jest cart --"),
        (&["make all && go test ./x"], "go", "go test -json -count=1 ./x"),
        (&["cargo test | tee log"], "command", "cargo test | tee log"),
        (&["echo", "$(a); b"], "command", r"echo '\''$(a); b'\''"),
    ];
    for (command, runner, part) in cases {
        let suite = suite(&files, command);
        let script = suite.runner.script(Selection::All);
        assert!(suite.runner.name() == *runner && script.contains(part), "{command:?}: {script}");
    }
}

#[test]
fn only_what_may_be_needed_is_downloaded() {
    let scripts = [("package.json", JEST), ("plain.sh", "exit 0"), ("uses.sh", "npx jest")];
    for (command, downloads) in
        [("true", false), ("sh plain.sh", false), ("sh uses.sh", true), ("ava", true)]
    {
        assert_eq!(suite(&scripts, &[command]).downloads, downloads, "{command}");
    }
    for (dependencies, downloads) in [
        ("[dependencies]\nb = { path = 'b' }", false),
        ("[target.'cfg(unix)'.dev-dependencies]\nb = '1'", true),
    ] {
        let manifest = format!("{CRATE}\n{dependencies}");
        assert_eq!(suite(&[("Cargo.toml", &manifest)], &[]).downloads, downloads, "{dependencies}");
    }
    let with_nextest = suite(&[("Cargo.toml", CRATE), (".config/nextest.toml", "")], &[]);
    assert!(with_nextest.downloads, "the guest may have to install nextest");
}

#[test]
fn detection_fills_in_a_configured_suite() {
    let files =
        [("Cargo.toml", CRATE), ("my web/package.json", JEST), ("my web/pnpm-lock.yaml", "x")];
    let config = "[[suite]]\ndir = './my web/'\nenv = { A = \"it's\" }";
    let suites = try_suites(&files, config, &[]).unwrap();
    let [web] = &suites[..] else { panic!("{} suites", suites.len()) };
    assert_eq!((&*web.name, web.runner.name()), ("my web", "jest"));
    assert!(web.setup[0].script.contains("pnpm install --frozen-lockfile"));
    assert!(web.prelude.ends_with("export A='it'\\''s'\n"));
    let is_input = |path| web.setup[0].sharing.as_ref().unwrap().reads(path);
    assert!(is_input("my web/package.json") && is_input("my web/pnpm-lock.yaml"));
    assert!(!is_input("my web/index.js"));
}

#[test]
fn mistakes_have_their_own_status() {
    for (config, status, cause) in [
        ("[[suite]]\nrunner = 'jets'", USAGE, "unknown runner `jets`"),
        ("[[suite]]\ndir = 'absent'", USAGE, "no directory `absent`"),
        ("[[suite]]\ntest = ' '", USAGE, "is empty"),
        ("", NOT_OBSERVED, "found no test suite"),
    ] {
        let error = try_suites(&[("README.md", "")], config, &[]).err().unwrap();
        assert!(status_of(&error) == status && error.to_string().contains(cause), "{error}");
    }
}
