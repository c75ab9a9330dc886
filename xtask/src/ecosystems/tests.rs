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

/// The shared step's script and the tree's own, each empty if there is none.
fn steps(files: Files, config: &str) -> (String, String) {
    let suite = try_suites(files, config, &[]).unwrap().remove(0);
    let script = |is_shared| {
        let step = suite.setup.iter().find(|step| step.sharing.is_some() == is_shared);
        step.map_or_else(String::new, |step| step.script.clone())
    };
    (script(true), script(false))
}

#[test]
fn a_packages_own_install_scripts_belong_to_its_tree() {
    // The scripts, the lock file, what is held back, and what the tree's own step runs.
    let cases: &[(&str, &str, &str, &[&str])] = &[
        (r#""prepare": "husky", "preinstall": "npx only-allow npm""#, "a", "", &[]),
        (
            r#""postinstall": "patch-package", "prepare": "tsc""#,
            "a",
            "prepare",
            &["npm run prepare"],
        ),
        (
            r#""prepare": "b", "postinstall": "a""#,
            "yarn.lock",
            "postinstall prepare",
            &["yarn --ignore-engines run postinstall", "yarn --ignore-engines run prepare"],
        ),
        (r#""install": "a", "postinstall": "b""#, "a", "install postinstall", &["npm run install"]),
    ];
    for (scripts, lock, held_back, runs) in cases {
        let package = JEST.replace(r#""test""#, &format!(r#"{scripts}, "test""#));
        for config in ["", "[[suite]]\nsetup = 'npm ci'"] {
            let (shared, own) = steps(&[("package.json", &package), (lock, "")], config);
            let deferred =
                shared.lines().find_map(|line| line.strip_prefix("defer \"$OBSERVE_ROOT\"/. "));
            assert_eq!(deferred.unwrap_or_default(), *held_back, "{scripts}");
            let run = own.lines().filter_map(|line| line.split_once("&& ")?.1.strip_suffix(')'));
            assert_eq!(run.collect::<Vec<_>>(), *runs, "{scripts}");
        }
    }
}

#[test]
fn a_members_scripts_run_after_those_of_its_dependencies() {
    let files = [
        ("package.json", r#"{"workspaces": ["*"], "scripts": {"prepare": "x", "test": "jest"}}"#),
        ("a/package.json", r#"{"dependencies": {"b": "*"}, "scripts": {"prepare": "x"}}"#),
        ("b/package.json", r#"{"name": "b", "scripts": {"prepare": "x"}}"#),
    ];
    let own = steps(&files, "").1;
    let dirs = own.lines().filter_map(|line| line.split_once('/')?.1.split(' ').next());
    assert_eq!(dirs.collect::<Vec<_>>(), ["b", "a", "."]);
}

#[test]
fn only_the_plain_installs_that_start_a_configured_setup_are_shared() {
    let files = [("setup.py", ""), ("test_a.py", PYTEST), ("package.json", "{}")];
    for (setup, shared_end, own_end) in [
        ("pip install -r a.txt -e .[x] b==1", "\npip install -r a.txt -e .[x] b==1\n", ""),
        (
            "npm ci && pip install a\n# b && c\nmake && npm ci",
            "\nnpm ci\npip install a\n",
            "\nmake && npm ci",
        ),
        ("pip install .", "environment_with_pip\n", "\npip install ."),
        ("cd a && pip install b", "environment_with_pip\n", "\ncd a && pip install b"),
        ("pip install a && b || c", "environment_with_pip\n", "\npip install a && b || c"),
    ] {
        let (shared, own) = steps(&files, &format!("[[suite]]\nsetup = {setup:?}"));
        assert!(shared.ends_with(shared_end), "{setup}: {shared}");
        assert!(own.ends_with(own_end) && own.is_empty() == own_end.is_empty(), "{setup}: {own}");
        assert_eq!(own.contains("unset PYTHONPATH"), !own.is_empty(), "{setup}");
    }
}

#[test]
fn a_dependency_that_is_copied_from_the_tree_is_an_input() {
    let source = |keys| format!("[tool.uv.sources]\nb = {{ path = 'libs/b'{keys} }}");
    for (manifest, text, is_copied) in [
        ("package.json", JEST.replace(r#""1""#, r#""file:libs/b""#), true),
        ("package.json", JEST.replace(r#""1""#, r#""link:libs/b""#), false),
        ("requirements.txt", "a\n./libs/b[x] ; python_version > '3'".into(), true),
        ("requirements.txt", "-r more.in".into(), true),
        ("requirements.txt", ".\n-e ./libs/b".into(), false),
        (
            "pyproject.toml",
            "[project]\ndependencies = ['b @ file:///${PROJECT_ROOT}/libs/b']".into(),
            true,
        ),
        ("pyproject.toml", source(""), true),
        ("pyproject.toml", source(", editable = true"), false),
    ] {
        let files =
            [(manifest, &*text), ("test_a.py", PYTEST), ("more.in", "libs/b"), ("libs/b/code", "")];
        let sharing = suite(&files, &[]).setup.remove(0).sharing.unwrap();
        assert_eq!(sharing.reads("libs/b/code"), is_copied, "{text}");
        assert!(sharing.reads(manifest) && !sharing.reads("test_a.py"), "{text}");
    }
}

/// A new name would orphan the directories in users' warm caches.
#[test]
fn the_names_of_state_directories_are_stable() {
    let outside = format!("{CRATE}\n[dependencies]\nb = '1'");
    let python = [("setup.py", ""), ("test_a.py", PYTEST)];
    let cases: &[(Files, &str)] = &[
        (&[("Cargo.toml", &outside), (".config/nextest.toml", "")], ""),
        (&[("go.mod", "require a"), ("a_test.go", "")], ""),
        (&[("package.json", JEST)], ""),
        (&python, ""),
        (&python, "[[suite]]\nsetup = 'pip install a && make'"),
        (&python, "[[suite]]\ntest = 'python check.py'"),
    ];
    let state =
        |(files, config): &(Files, &str)| try_suites(files, config, &[]).unwrap().remove(0).state;
    assert_eq!(
        cases.iter().map(state).collect::<Vec<_>>().join(" "),
        "d4a96eff57de eec895c14803 24e90a3cf517 57b6ea3aa232 02aeccf3f28f 371c748acf3a"
    );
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
