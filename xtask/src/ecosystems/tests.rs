//! Detection, from the files of a commit to the scripts that a guest would run.

mod declared;
mod versions;

use super::{Selection, Suite, detect};
use crate::change::{Git, Repo, Store, Tree};
use crate::config::ConfigFile;
use crate::exit::{NOT_OBSERVED, USAGE, status_of};
use camino::Utf8Path;
use std::fs;
use std::sync::Arc;

type File<'a> = (&'a str, &'a str);
pub type Files<'a> = &'a [File<'a>];

const CRATE: &str = "[package]\nname = 'a'";
const PYTEST: &str = "def test_it(): pass";
const UNITTEST: &str = "class A(TestCase):\n    def test_it(self): pass";
const JEST: &str = r#"{"scripts": {"test": "jest"}, "devDependencies": {"jest": "1"}}"#;
const CARGO: File = ("Cargo.toml", CRATE);
const NEXTEST: File = (".config/nextest.toml", "");
const PACKAGE: File = ("package.json", JEST);
const SETUP_PY: File = ("setup.py", "");
const TEST_PY: File = ("test_a.py", PYTEST);

/// The tree lasts as long as the directory.
fn tree_of(files: Files) -> (tempfile::TempDir, Tree) {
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
    (scratch, tree)
}

fn try_suites(files: Files, config: &str, command: &[&str]) -> anyhow::Result<Vec<Suite>> {
    let (_scratch, tree) = tree_of(files);
    let command: Vec<String> = command.iter().map(|word| word.to_string()).collect();
    detect(&tree, &ConfigFile::parse(config).unwrap().suites, &command, "")
}

pub fn suite(files: Files, command: &[&str]) -> Suite {
    let mut suites = try_suites(files, "", command).unwrap();
    assert_eq!(suites.len(), 1);
    suites.remove(0)
}

/// `expected` has `directory:runner` for each suite.
pub fn finds(files: Files, expected: &str) {
    let suites = try_suites(files, "", &[]).unwrap_or_default();
    let names = suites.iter().map(|suite| format!("{}:{}", suite.dir, suite.runner.name()));
    assert_eq!(names.collect::<Vec<_>>().join(" "), expected, "{files:?}");
}

#[test]
fn suites_are_found_and_samples_are_not() {
    let workspace = r#"{"workspaces": ["packages/*"], "scripts": {"test": "turbo test"}}"#;
    let searching = r#"{"workspaces": ["packages/*"], "scripts": {"test": "vitest"}}"#;
    let placeholder = r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#;
    let (top, member) = (("Cargo.toml", "[workspace]"), ("a/Cargo.toml", CRATE));
    let ours = ("xtask/Cargo.toml", "[dependencies]\nxtask-observe = '1'");
    let (a, b) = (("packages/a/package.json", JEST), ("packages/b/package.json", "{}"));
    let pyproject = ("pyproject.toml", "");
    finds(&[top, member, ("web/package.json", JEST)], ":cargo web:jest");
    finds(&[CARGO, ("examples/x/package.json", JEST), ("tests/y/go.mod", "")], ":cargo");
    finds(&[member, ours], "a:cargo");
    finds(&[CARGO, NEXTEST], ":nextest");
    finds(&[CARGO, pyproject, ("package.json", placeholder)], ":cargo");
    finds(&[("package.json", workspace), a, b], "packages/a:jest");
    finds(&[("package.json", searching), a], ":vitest");
    finds(&[("package.json", &format!("\u{feff}{JEST}\r\n"))], ":jest");
    finds(&[("a.test.mjs", "import test from 'node:test'")], ":node");
    finds(&[SETUP_PY, ("tests/test_a.py", PYTEST), ("docs/requirements.txt", "")], ":pytest");
    finds(&[SETUP_PY, ("tests/test_a.py", UNITTEST)], ":unittest");
    finds(&[SETUP_PY, ("a/test_a.py", UNITTEST), ("b/test_b.py", UNITTEST)], ":pytest");
    finds(&[pyproject, ("api/pyproject.toml", ""), ("api/test_a.py", PYTEST)], "api:pytest");
    finds(&[("go.mod", ""), ("a_test.go", ""), ("tools/go.mod", "")], ":go");
    finds(
        &[("a/a.py", ""), ("a/tests/test_a.py", UNITTEST), ("b/b.py", ""), ("b/test_b.py", PYTEST)],
        "a:unittest b:pytest",
    );
    finds(
        &[("app/a.py", ""), ("app/test_a.py", &format!("from app import a\n{UNITTEST}"))],
        ":unittest",
    );
    finds(&[("a.py", ""), ("tests/unit/test_a.py", UNITTEST)], ":unittest");
    finds(&[("README.md", "")], "");
}

#[test]
fn the_tests_are_picked_out_of_npm_scripts() {
    // `starts` is how each suite's line starts.
    let runs = |test: &str, other_scripts: &str, build: &str, starts: &[&str]| {
        let package = format!(r#"{{"scripts": {{{other_scripts} "test": "{test}"}}}}"#);
        let suites = try_suites(&[("package.json", &package)], "", &[]).unwrap();
        assert_eq!(suites.len(), starts.len(), "{test}");
        for (suite, start) in suites.iter().zip(starts) {
            let line = suite.runner.script(Selection::All);
            assert!(line.starts_with(start), "{test}: {line}");
            assert_eq!(suite.build.as_deref().unwrap_or("").trim_start_matches("set -e\n"), build);
        }
    };
    let pretest = r#""pretest": "npm run lint && tsc", "lint": "eslint .","#;
    runs("c8 node --test", pretest, "tsc\n", &["node --require="]);
    let parts = r#""test:a": "cross-env A=b jest", "test:style": "xo","#;
    runs("run-s test:*", parts, "", &["A=b jest --"]);
    runs(
        "tsc --noEmit && yarn unit -t x",
        r#""unit": "npx vitest run","#,
        "",
        &["tsc --noEmit --pretty", "vitest run --"],
    );
    runs("jest", r#""prepare": "husky","#, "", &["jest"]);
    runs("mocha a && node test/b.js", "", "", &["mocha a", "sh -c 'node test/b.js'"]);
    for (test, start) in [
        ("eslint . && nyc -r text mocha -R dot a && nyc report", "mocha a --reporter"),
        ("istanbul cover _mocha -- -u tdd", "_mocha -u tdd"),
        ("nyc --require ts-node/register mocha", "nyc '--check-coverage=false' --require"),
        ("node --expose-gc node_modules/.bin/jest", "node --expose-gc node_modules/.bin/jest --"),
        ("xo && ava", "exec 2>&1\n{ ava --tap"),
        ("cd test && mocha", "sh -c 'npm run test'"),
        ("npm test", "sh -c 'npm run test'"),
    ] {
        runs(test, "", "", &[start]);
    }
}

#[test]
fn a_known_command_keeps_its_flags() {
    let runs = |command: &[&str], runner: &str, part: &str| {
        let suite = suite(&[CARGO, PACKAGE], command);
        let script = suite.runner.script(Selection::All);
        assert!(suite.runner.name() == runner && script.contains(part), "{command:?}: {script}");
    };
    let cargo = ["cargo", "test", "--features", "x", "--", "--skip", "y"];
    runs(&cargo, "cargo", "cargo test --features x --no-fail-fast");
    runs(&["A=b c", "pytest", "-k", "x or y"], "pytest", "A='b c' pytest -k 'x or y' -p");
    runs(&["uv run python -m unittest -v a.b"], "unittest", "python -m observe_unittest -v a.b");
    runs(&["npm", "test", "--", "cart"], "jest", "jest cart --");
    runs(&["make all && go test ./x"], "go", r#"-count=1 ${overlay:+"$overlay"} ./x"#);
    runs(&["cargo test | tee log"], "command", "cargo test | tee log");
    runs(&["echo", "$(a); b"], "command", r"echo '\''$(a); b'\''");
}

#[test]
fn only_what_may_be_needed_is_downloaded() {
    let scripts = [PACKAGE, ("plain.sh", "exit 0"), ("uses.sh", "npx jest")];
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
    let with_nextest = suite(&[CARGO, NEXTEST], &[]);
    assert!(with_nextest.downloads, "the guest may have to install nextest");
}

#[test]
fn detection_fills_in_a_configured_suite() {
    let files = [CARGO, ("my web/package.json", JEST), ("my web/pnpm-lock.yaml", "x")];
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
    let by_yarn = ["yarn --ignore-engines run postinstall", "yarn --ignore-engines run prepare"];
    // The scripts, the lock file, what is held back, and what the tree's own step runs.
    let cases: &[(&str, &str, &str, &[&str])] = &[
        (r#""prepare": "husky", "preinstall": "npx only-allow npm""#, "a", "", &[]),
        (r#""postinstall":"patch-package", "prepare":"tsc""#, "a", "prepare", &["npm run prepare"]),
        (r#""prepare": "b", "postinstall": "a""#, "yarn.lock", "postinstall prepare", &by_yarn),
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
    let files = [SETUP_PY, TEST_PY, ("package.json", "{}")];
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
    let by_url = "[project]\ndependencies = ['b @ file:///${PROJECT_ROOT}/libs/b']";
    for (manifest, text, is_copied) in [
        ("package.json", JEST.replace(r#""1""#, r#""file:libs/b""#), true),
        ("package.json", JEST.replace(r#""1""#, r#""link:libs/b""#), false),
        ("requirements.txt", "a\n./libs/b[x] ; python_version > '3'".into(), true),
        ("requirements.txt", "-r more.in".into(), true),
        ("requirements.txt", ".\n-e ./libs/b".into(), false),
        ("pyproject.toml", by_url.into(), true),
        ("pyproject.toml", source(""), true),
        ("pyproject.toml", source(", editable = true"), false),
    ] {
        let files = [(manifest, &*text), TEST_PY, ("more.in", "libs/b"), ("libs/b/code", "")];
        let sharing = suite(&files, &[]).setup.remove(0).sharing.unwrap();
        assert_eq!(sharing.reads("libs/b/code"), is_copied, "{text}");
        assert!(sharing.reads(manifest) && !sharing.reads("test_a.py"), "{text}");
    }
}

/// A new name would orphan the directories in users' warm caches.
#[test]
fn the_names_of_state_directories_are_stable() {
    let outside = format!("{CRATE}\n[dependencies]\nb = '1'");
    let python = [SETUP_PY, TEST_PY];
    let state = |files: Files, config| try_suites(files, config, &[]).unwrap().remove(0).state;
    assert_eq!(state(&[("Cargo.toml", &outside), NEXTEST], ""), "d4a96eff57de");
    assert_eq!(state(&[("go.mod", "require a"), ("a_test.go", "")], ""), "eec895c14803");
    assert_eq!(state(&[PACKAGE], ""), "24e90a3cf517");
    assert_eq!(state(&python, ""), "52981e540a63");
    assert_eq!(state(&python, "[[suite]]\nsetup = 'pip install a && make'"), "02aeccf3f28f");
    assert_eq!(state(&python, "[[suite]]\ntest = 'python check.py'"), "fa94cd7b3931");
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
