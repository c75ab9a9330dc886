//! The ways past the gate that belong to one runner.

use crate::support::{Run, World};

fn gate(world: &World) -> Run {
    world.observe(&["main", "--gate=change", "--reruns=1"])
}

fn package(test: &str, dependencies: &str) -> String {
    format!(r#"{{"scripts": {{"test": "{test}"}}, "devDependencies": {{{dependencies}}}}}"#)
}

#[test]
fn pytest_with_a_random_id_a_lost_row_and_an_import_guard() {
    let tests = "import random, pytest\n\
        @pytest.mark.parametrize('n', [random.random()])\ndef test_old(n):\n    assert 1 == 2\n\
        @pytest.mark.parametrize('row', [{}, {}])\ndef test_rows(row):\n    pass\n";
    let guarded = "import pytest\npytest.importorskip('export', exc_type=ImportError)\ndef test_exports():\n    pass\n";
    let base = [
        ("pytest.ini", "[pytest]"),
        ("export.py", ""),
        ("test_a.py", tests),
        ("test_b.py", guarded),
    ];
    let world = World::with_change(&base, &[("test_a.py", &tests.replace("{}, {}", "{}"))]);
    gate(&world).exits(0).says("deletes or renames 1 test").blames(
        "test_old",
        "APPLICATION_BUG",
        false,
    );
    world.commit("Slip", &[("export.py", "import absent\n")]);
    assert_eq!(gate(&world).exits(1).entry("test_exports")["culprit"]["path"], "export.py");
}

#[test]
fn unittest_s_old_failures_outlast_a_new_last_test_and_a_refactoring() {
    let tests = "import unittest, shop\nclass A(unittest.TestCase):\n    @classmethod\n    \
        def tearDownClass(cls):\n        shop.close()\n    def test_a(self): pass\n    def test_b(self): pass\n";
    let shop = "def close():\n    raise OSError('busy')\n";
    let refactored = "def release():\n    raise OSError('busy')\ndef close():\n    release()\n";
    let more = format!("{tests}    def test_c(self): pass\n");
    let base = [("test_a.py", tests), ("shop.py", shop)];
    gate(&World::with_change(&base, &[("test_a.py", &more), ("shop.py", refactored)])).exits(0);
}

#[test]
fn node_s_only_and_late_errors_are_not_hidden() {
    let tests = "const test = require('node:test');\ntest('old', () => { throw new Error('old'); });\n\
                 test('saves', () => { require('./shop.js'); });\n";
    let base =
        [("package.json", &*package("node --test", "")), ("a.test.js", tests), ("shop.js", "")];
    let late = ("shop.js", "setTimeout(() => { throw new Error('late'); }, 50);\n");
    gate(&World::with_change(&base, &[late])).exits(1).blames(
        "after its tests",
        "APPLICATION_BUG",
        true,
    );

    let tests = "it('a', () => {});\nit('b', () => {});\n";
    let base = [("package.json", &*package("mocha", r#""mocha": "10.8.2""#)), ("test/a.js", tests)];
    let only = tests.replace("it('a'", "it.only('a'");
    assert_eq!(
        gate(&World::with_change(&base, &[("test/a.js", &only)])).exits(1).entry("> b")["in_scope"],
        true
    );
}

#[test]
fn jest_reruns_a_title_with_a_line_break() {
    let tests =
        "test('two\\nlines', () => expect(require('./shop.js')).toBe(1));\ntest('b', () => {});\n";
    let manifest = package("jest", r#""jest": "29.7.0""#);
    let base =
        [("package.json", &*manifest), ("a.test.js", tests), ("shop.js", "module.exports = 1;")];
    let run = gate(&World::with_change(&base, &[("shop.js", "module.exports = 2;")])).exits(1);
    assert_eq!(run.blames("lines", "APPLICATION_BUG", true)["culprit"]["path"], "shop.js");
}

#[test]
fn vitest_s_error_after_a_file_s_tests_does_not_fail_them() {
    let tests = "import { afterAll, test } from 'vitest';\ntest('a', () => {});\n";
    let manifest = package("vitest run", r#""vitest": "4.0.8", "vite": "6.3.5""#);
    let broken = format!("{tests}afterAll(() => {{ throw new Error('late'); }});\n");
    let world = World::with_change(
        &[("package.json", &manifest), ("a.test.mjs", tests)],
        &[("a.test.mjs", &broken)],
    );
    let run = gate(&world).exits(1);
    assert!(
        run.json()["tests"]["passed"] == 1 && run.entry("")["test"] == "a.test.mjs",
        "{}",
        run.stdout
    );
}

#[test]
fn a_go_build_tag_that_drops_a_file_is_in_scope() {
    let file = |name| {
        format!("package shop\n\nimport \"testing\"\n\nfunc Test{name}(t *testing.T) {{}}\n")
    };
    let base = [
        ("go.mod", "module shop\n\ngo 1.19\n"),
        ("a_test.go", &file("A")),
        ("b_test.go", &file("B")),
    ];
    let tagged = format!("//go:build slow\n\n{}", file("B"));
    let entry = gate(&World::with_change(&base, &[("b_test.go", &tagged)])).exits(1).entry("TestB");
    assert_eq!(entry["evidence"]["symptom"], "missing");
}

#[test]
fn go_s_test_main_is_heard_beside_an_old_failure() {
    let tests = "package shop\nimport (\"os\"; \"testing\")\nfunc TestA(t *testing.T) {}\n\
        func TestOld(t *testing.T) { t.Fail() }\n\
        func TestMain(m *testing.M) { c := m.Run(); if leaks { println(\"error: a leak\") }; os.Exit(c) }\n";
    let code = |leaks| format!("package shop\nvar leaks = {leaks}\n");
    let base =
        [("go.mod", "module shop\n\ngo 1.19\n"), ("a_test.go", tests), ("a.go", &code(false))];
    gate(&World::with_change(&base, &[("a.go", &code(true))])).exits(1).says("error: a leak");
}

#[test]
fn an_old_skip_mark_is_not_made_new_by_a_formatter_or_a_rename() {
    let tests = "import unittest, shop\nclass A(unittest.TestCase):\n    def test_a(self): pass\n    \
        @unittest.skipUnless(shop.READY, 'not ready')\n    def test_sums(self): pass\n";
    for edited in [tests.replace('\'', "\""), tests.replace("sums", "adds")] {
        let base = [("test_a.py", tests), ("shop.py", "READY = True")];
        let world =
            World::with_change(&base, &[("test_a.py", &edited), ("shop.py", "READY = None")]);
        assert_eq!(gate(&world).exits(1).entry("")["culprit"]["path"], "shop.py");
    }
}
