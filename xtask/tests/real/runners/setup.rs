//! Set-up that runs or copies the project's own code gives each tree its own result.

use super::counts;
use crate::support::World;
use crate::support::boundary::Boundary;

/// `source` holds a 1 that the test expects, and reaches the test only through set-up.
#[track_caller]
fn is_blamed_cold_and_warm(files: &[(&str, &str)], source: (&str, &str)) -> World {
    let world = World::with_change(
        &[files, &[source]].concat(),
        &[(source.0, &source.1.replace('1', "2"))],
    );
    let cold = world.observe(&["main", "--reruns=1"]);
    world.git(&["checkout", "--quiet", "main"]);
    Boundary::namespace().run(&world, &["warm"]).exits(0);
    world.git(&["checkout", "--quiet", "-"]);
    let warm = world.observe(&["main", "--reruns=1"]).says("from the warm cache");
    for run in [cold, warm] {
        let entry = run.blames("value", "APPLICATION_BUG", true);
        assert_eq!(entry["evidence"]["base"], "passes", "{entry:#}");
        assert_eq!(entry["culprit"]["path"], source.0, "{entry:#}");
    }
    world
}

fn node_test(module: &str) -> String {
    format!("require('node:test')('value', () => require('assert').equal(require('{module}'), 1));")
}

fn postinstall(manager: &str, script: &str, module: &str) {
    let package = format!(
        r#"{{"name": "a", "packageManager": "{manager}", "dependencies": {{"is-number": "7.0.0"}},
        "scripts": {{"postinstall": "{script}", "test": "node --test"}}}}"#
    );
    let files = [("package.json", &*package), ("a.test.js", &node_test(module))];
    let world = is_blamed_cold_and_warm(&files, ("schema", "module.exports = 1;\n"));

    // The dependencies themselves still come from the warm cache.
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_millis();
    let test = format!(
        "require('node:test')('is old', () => require('assert').ok(
        require('fs').statSync('node_modules/is-number').ctimeMs < {now}));"
    );
    world.commit("Check the install", &[("a.test.js", &test)]);
    assert_eq!(counts(&world.observe(&["main"]).exits(0)), [1, 0, 0]);
}

#[test]
fn npm_runs_an_install_script_for_each_tree() {
    postinstall("npm@10.0.0", "cp schema made.js", "./made.js");
}

#[test]
fn pnpm_runs_an_install_script_for_each_tree() {
    postinstall("pnpm@10.18.0", "cp schema made.js", "./made.js");
}

#[test]
fn yarn_classic_runs_an_install_script_for_each_tree() {
    postinstall("yarn@1.22.22", "cp schema made.js", "./made.js");
}

#[test]
fn yarn_berry_runs_an_install_script_for_each_tree() {
    postinstall("yarn@4.9.2", "cp schema made.js", "./made.js");
}

#[test]
fn an_install_script_never_finds_another_trees_output() {
    let script = "test -f node_modules/made.js || cp schema node_modules/made.js";
    postinstall("npm@10.0.0", script, "made");
}

#[test]
fn a_members_program_is_built_and_linked_for_each_tree() {
    let root = r#"{"workspaces": ["b"], "scripts": {"postinstall": "b", "test": "node --test a.test.js"}}"#;
    let member = r#"{"name": "b", "version": "1.0.0", "bin": "cli.sh",
        "scripts": {"prepare": "cp source cli.sh"}}"#;
    let files =
        [("package.json", root), ("b/package.json", member), ("a.test.js", &node_test("./made"))];
    is_blamed_cold_and_warm(&files, ("b/source", "#!/bin/sh\necho module.exports=1 >made.js\n"));
}

#[test]
fn a_command_that_we_do_not_know_gets_its_dependencies() {
    let files = [
        ("package.json", r#"{"dependencies": {"is-number": "7.0.0"}}"#),
        ("check.js", "require('is-number');"),
    ];
    let run = World::with_change(&files, &[]).observe(&["--", "node", "check.js"]).exits(0);
    assert_eq!(counts(&run), [1, 0, 0]);
}

#[test]
fn a_file_dependency_is_copied_from_each_tree() {
    let package = r#"{"name": "a", "packageManager": "yarn@1.22.22",
        "dependencies": {"b": "file:./b"}, "scripts": {"test": "node --test"}}"#;
    let files = [
        ("package.json", package),
        ("b/package.json", r#"{"name": "b", "version": "1.0.0"}"#),
        ("a.test.js", &node_test("b")),
    ];
    is_blamed_cold_and_warm(&files, ("b/index.js", "module.exports = 1;\n"));
}

const PYTHON_TEST: (&str, &str) =
    ("test_a.py", "import made\ndef test_value():\n    assert made.VALUE == 1\n");
const SETUP_PY: &str = "import setuptools\nsetuptools.setup(name='made', py_modules=['made'])\n";

#[test]
fn a_requirement_by_path_is_copied_from_each_tree() {
    let files = [
        (
            "pyproject.toml",
            "[project]\nname = 'a'\nversion = '1'\n[tool.setuptools]\npackages = []\n",
        ),
        ("requirements.txt", "./libs/b\n"),
        ("libs/b/setup.py", SETUP_PY),
        PYTHON_TEST,
    ];
    is_blamed_cold_and_warm(&files, ("libs/b/made.py", "VALUE = 1\n"));
}

#[test]
fn a_setup_py_generates_its_module_for_each_tree() {
    let setup = format!("import shutil\nshutil.copy('schema', 'made.py')\n{SETUP_PY}");
    is_blamed_cold_and_warm(&[("setup.py", &setup), PYTHON_TEST], ("schema", "VALUE = 1\n"));
}
