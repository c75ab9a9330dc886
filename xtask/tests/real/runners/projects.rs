//! Projects that say how they are tested, and tests that are not of the usual kind.

use super::{Story, counts};
use crate::support::World;
use serde_json::json;

const GOOD: (&str, &str) = ("shop/__init__.py", "def double(n):\n    return n * 2\n");
const BAD: (&str, &str) = ("shop/__init__.py", "def double(n):\n    return n * 3\n");
const SETTINGS: (&str, &str) = (
    "settings.py",
    "SECRET_KEY = 'made-up'\nINSTALLED_APPS = ['shop', 'django.contrib.contenttypes']
DATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3'}}\n",
);
const MANAGE: &str = "import os, sys
os.environ.setdefault('DJANGO_SETTINGS_MODULE', 'settings')
from django.core.management import execute_from_command_line
execute_from_command_line(sys.argv)
";
const DJANGO_TESTS: &str = "from django.contrib.contenttypes.models import ContentType
from django.test import TestCase
from shop import double

class Prices(TestCase):
    def test_doubles(self):
        self.assertEqual(double(3), 6)
    def test_already_red(self):
        self.fail()
    def test_has_a_database(self):
        self.assertTrue(ContentType.objects.count())
";

#[test]
fn django_through_the_script_and_dependencies_that_tox_names() {
    let tox = "[tox]\nenvlist = py{310,311}-dj52\n[testenv]\ndeps =\n  dj52: Django>=5.2,<6\n\
        commands = coverage run runtests.py --parallel";
    let script = MANAGE.replace("(sys.argv)", "(['x', 'test'] + sys.argv[1:])");
    let base = [
        ("tox.ini", tox),
        ("runtests.py", &script),
        SETTINGS,
        GOOD,
        ("shop/tests.py", DJANGO_TESTS),
    ];
    let broken = ("shop.tests.Prices.test_doubles", "shop/tests.py", 6);
    let excerpt = ("AssertionError: 9 != 6\n", "  at shop/tests.py:7 in test_doubles");
    let story = Story { base: &base, change: &[BAD], broken, excerpt, counts: [1, 2, 0] };
    story.is_told(&story.world());
}

#[test]
fn pytest_django_with_the_settings_of_manage_py() {
    let base = [
        ("requirements.txt", "Django>=5.2,<6\npytest"),
        ("manage.py", MANAGE),
        SETTINGS,
        GOOD,
        ("shop/test_prices.py", DJANGO_TESTS),
    ];
    let world = World::with_change(&base, &[BAD]);
    assert_eq!(counts(&world.observe(&["HEAD"]).exits(0)), [1, 2, 0]);
}

#[test]
fn a_script_that_never_starts_unittest_s_runner_is_judged_by_its_status() {
    let script =
        "import sys, shop\nif len(sys.argv) > 1: unittest.main()\nsys.exit(shop.double(1) != 2)";
    let world = World::with_change(&[GOOD, ("check.py", script)], &[BAD]);
    let run = world.observe(&["main", "--", "python3", "check.py"]).exits(0);
    run.blames("python3 check.py", "APPLICATION_BUG", true);
}

#[test]
fn a_requirement_by_path_is_installed_for_each_side() {
    let test = "import unittest, money\nclass T(unittest.TestCase):\n    def test_tax(self): assert money.TAX == 2";
    let base = [
        ("requirements.txt", "./libs/money"),
        ("libs/money/pyproject.toml", "[project]\nname = 'money'\nversion = '1'"),
        ("libs/money/money.py", "TAX = 2"),
        ("test_app.py", test),
    ];
    let world = World::with_change(&base, &[("libs/money/money.py", "TAX = 3")]);
    let entry = world.observe(&["main", "--reruns", "1"]).exits(0).entry("test_tax");
    assert!(entry["in_scope"] == true && entry["evidence"]["base"] == "passes", "{entry:#}");
}

#[test]
fn a_project_with_no_manifest_runs_in_its_own_directory() {
    let test = "import unittest, rate\nclass T(unittest.TestCase):
    def test_rate(self): self.assertEqual(open('rate.txt').read(), rate.RATE)";
    let base = [
        ("tools/tax/rate.py", "RATE = '2'"),
        ("tools/tax/rate.txt", "2"),
        ("tools/tax/unused.py", ""),
        ("tools/tax/test_rate.py", test),
    ];
    let change = [("tools/tax/rate.py", "RATE = str(2)"), ("tools/tax/unused.py", "A = 1")];
    let run = World::with_change(&base, &change).observe(&["main", "--gate"]).exits(0);
    assert_eq!(run.json()["untested"]["files"], json!(["tools/tax/unused.py"]));
}

#[test]
fn a_type_error_is_blamed_and_an_old_one_excused() {
    let package = r#"{"scripts": {"test": "eslint . && tsc --noEmit && node --test"},
        "devDependencies": {"typescript": "5.6.3"}}"#;
    let base = [
        ("package.json", package),
        ("tsconfig.json", r#"{"compilerOptions": {"types": [], "lib": ["es5"]}}"#),
        ("index.d.ts", "export declare function total(): number;\n"),
        ("uses.ts", "import { total } from './index';\nexport const n: number = total();\n"),
        ("already.ts", "export const wrong: number = '';\n"),
        ("a.test.js", "require('node:test')('runs', () => {});"),
    ];
    let change = [("index.d.ts", "export declare function total(): string;\n")];
    let run = World::with_change(&base, &change).observe(&["main", "--reruns", "1"]).exits(0);
    let entry = run.blames("tsc: uses.ts", "APPLICATION_BUG", true);
    assert!(entry["line"] == 2 && entry["culprit"]["path"] == "index.d.ts", "{entry:#}");
    assert_eq!(run.entry("already.ts")["in_scope"], false);
    assert_eq!(run.json()["untested"]["commands"], json!(["eslint ."]));
}

#[test]
fn tsd_names_the_file_of_a_type_test_once() {
    let package = r#"{"scripts": {"test": "tsd"}, "devDependencies": {"tsd": "0.31.2"}}"#;
    let test = "import {expectType} from 'tsd';\nimport {a} from '.';\nexpectType<number>(a);\n";
    let base = [
        ("package.json", package),
        ("index.d.ts", "export const a: number;\n"),
        ("index.test-d.ts", test),
    ];
    let world = World::with_change(&base, &[("index.d.ts", "export const a: string;\n")]);
    let run = world.observe(&["main", "--reruns", "0"]).exits(0);
    assert_eq!(run.blames("tsd: index.test-d.ts", "APPLICATION_BUG", true)["line"], 3);
    assert_eq!(run.json()["classifications"].as_array().unwrap().len(), 1, "{}", run.stdout);
}

#[test]
fn jest_s_index_does_not_count_as_loading() {
    let package = r#"{"scripts": {"test": "jest"}, "devDependencies": {"jest": "29.7.0"}}"#;
    let test = ("a.test.js", "test('loads', () => { require('./used'); });");
    let base = [("package.json", package), test, ("used.js", ""), ("unused.js", "")];
    let world = World::with_change(&base, &[("used.js", "//"), ("unused.js", "//")]);
    let run = world.observe(&["main", "--gate"]).exits(0);
    assert_eq!(run.json()["untested"]["files"], json!(["unused.js"]));
}

#[test]
fn go_runs_with_or_without_cgo_and_a_file_behind_a_tag_is_not_built() {
    let test = ("a_test.go", "package a\nimport \"testing\"\nfunc TestA(t *testing.T) {}\n");
    let change = [("a.go", "package a\n"), ("b.go", "//go:build rare\n\npackage a\n")];
    let makefile = ("Makefile", "test:\n\tgo test -race ./...\n");
    let base = [("go.mod", "module a\ngo 1.20\n"), test, makefile];
    let world = World::with_change(&base, &change);
    let run = world.observe(&["main", "--gate"]).exits(0);
    assert_eq!(run.json()["untested"]["files"], json!(["b.go"]));
}

#[test]
fn doc_tests_run_beside_nextest() {
    let library = "/// ```\n/// assert_eq!(a::two(), 2);\n/// ```\npub fn two() -> u8 {\n    2\n}\n#[test] fn unit() {}\n";
    let base = [
        ("Cargo.toml", "[package]\nname = 'a'\nversion = '0.1.0'\nedition = '2021'\n"),
        (".config/nextest.toml", ""),
        ("src/lib.rs", library),
    ];
    let world = World::with_change(&base, &[("src/lib.rs", &library.replace("  2", "  3"))]);
    let run = world.observe(&["main"]).exits(0);
    assert_eq!(run.blames("two (doc)", "APPLICATION_BUG", true)["suite"], "nextest+doc");
    assert_eq!(counts(&run), [1, 1, 0]);
}
