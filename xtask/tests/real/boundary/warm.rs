//! With a warm cache, each ecosystem runs the change's own code and needs no registry.

use crate::support::World;
use crate::support::boundary::Boundary;

/// `source` holds a 1 that its test expects.
fn runs_offline_from_the_cache(files: &[(&str, &str)], source: (&str, &str)) {
    let mut world = World::new();
    world.commit("Start", &[files, &[source]].concat());
    Boundary::namespace().run(&world, &["warm"]).exits(0);
    world.set("AI_SANDBOX_ALLOW_HOSTS", "");
    world.commit("Break it", &[(source.0, &source.1.replacen('1', "2", 1))]);

    let run = world.observe(&["HEAD~1", "--reruns=1"]).says("from the warm cache");

    assert_eq!(run.blames("", "APPLICATION_BUG", true)["evidence"]["base"], "passes");
    assert_eq!(run.json()["denied_hosts"], serde_json::json!([]));
}

#[test]
fn cargo() {
    let manifest =
        "[package]\nname = 'a'\nversion = '0.1.0'\nedition = '2021'\n[dependencies]\nitoa = '1'\n";
    let lib = "pub const VALUE: u8 = 1;\n#[test]\nfn formats() { assert_eq!(itoa::Buffer::new().format(VALUE), \"1\"); }\n";
    runs_offline_from_the_cache(&[("Cargo.toml", manifest)], ("src/lib.rs", lib));
}

#[test]
fn python() {
    let manifest = "[project]\nname = 'app'\nversion = '0'\ndependencies = ['six']\n[project.optional-dependencies]\ntest = ['pytest']\n";
    let test = "import app, six\ndef test_value():\n    assert app.VALUE == 1\n";
    runs_offline_from_the_cache(
        &[("pyproject.toml", manifest), ("tests/test_app.py", test)],
        ("src/app.py", "VALUE = 1\n"),
    );
}

#[test]
fn node() {
    let manifest =
        r#"{"name": "a", "scripts": {"test": "node --test"}, "dependencies": {"is-number": "7"}}"#;
    let test = "require('is-number');\nrequire('node:test')('value', () => require('assert').equal(require('./a'), 1));\n";
    runs_offline_from_the_cache(
        &[("package.json", manifest), ("a.test.js", test)],
        ("a.js", "module.exports = 1;\n"),
    );
}

#[test]
fn go() {
    let test = "package a\nimport \"testing\"\nfunc TestValue(t *testing.T) { if Value != 1 { t.Fatal(Value) } }\n";
    let files = [("go.mod", "module example.com/a\ngo 1.21\n"), ("a_test.go", test)];
    runs_offline_from_the_cache(&files, ("a.go", "package a\nconst Value = 1\n"));
}
