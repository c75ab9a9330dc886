use super::{Story, counts};
use crate::support::World;

const GOOD: (&str, &str) = ("src/shop/__init__.py", "def double(n):\n    return n * 2\n");
const BAD: (&str, &str) = ("src/shop/__init__.py", "def double(n):\n    return n * 3\n");
const PROJECT: &str =
    "[build-system]\nrequires = ['flit_core==3.10.1']\nbuild-backend = 'flit_core.buildapi'
[project]\nname = 'shop'\nversion = '1'\ndescription = 'x'\nrequires-python = '>=3.9'\n";

const TESTS: (&str, &str) = (
    "tests/test_prices.py",
    "import pytest, six
from shop import double

@pytest.mark.parametrize('n', [0, 3])
def test_doubles(n):
    print('it is', double(n))
    assert double(n) == n + n

def test_already_red():
    assert six.PY2

@pytest.mark.skip
def test_later():
    pass
",
);

fn story<'a>(base: &'a [(&'a str, &'a str)]) -> Story<'a> {
    let broken = ("tests/test_prices.py::test_doubles[3]", "tests/test_prices.py", 5);
    Story {
        base,
        change: &[BAD],
        broken,
        excerpt: ("assert 9 == (3 + 3)\n", "  at tests/test_prices.py:7 in test_doubles"),
        counts: [1, 2, 1],
    }
}

#[test]
fn pytest_with_needs_only_in_tox_and_its_own_options() {
    let tox = "[testenv]\ndeps =\n  six==1.16.0\n  py27: no-such-thing\n[pytest]\naddopts = -x --cov=shop --cov-fail-under=100\n";
    let sample = ("examples/test_sample.py", "import absent");
    story(&[("pyproject.toml", PROJECT), ("tox.ini", tox), GOOD, TESTS, sample]).check("it is 6");
}

/// Installs the tool outside the repository, and has it write the lock file.
fn locked_by(tool: &str, manifest: &str) {
    let base = [("pyproject.toml", manifest), GOOD, TESTS];
    let mut world = World::new();
    // Poetry reads no other variable for a company's certificates.
    if let Some(bundle) = world.env.get("SSL_CERT_FILE").cloned() {
        world.set("REQUESTS_CA_BUNDLE", bundle);
    }
    world.commit("Start", &base);
    let name = tool.split('=').next().unwrap();
    world
        .sh(&format!(
            "python3 -m venv ../tool; ../tool/bin/pip install -q {tool}; ../tool/bin/{name} lock"
        ))
        .exits(0);
    world.commit("Lock", &[]);
    world.git(&["checkout", "--quiet", "-b", "topic"]);
    world.commit("Edit", &[BAD]);
    story(&base).is_told(&world);
}

#[test]
fn uv() {
    locked_by("uv==0.8.22", &format!("{PROJECT}[dependency-groups]\ntest = ['pytest', 'six']\n"));
}

#[test]
fn poetry() {
    let group = "[tool.poetry.group.test.dependencies]\npytest = '^8'\nsix = '*'\n";
    locked_by("poetry==2.1.4", &format!("{PROJECT}{group}"));
}

#[test]
fn a_release_that_a_test_dependency_pulls_in_is_not_what_runs() {
    // pytest itself depends on a newer iniconfig than this one claims to be.
    let project = PROJECT.replace("'shop'", "'iniconfig'").replace("'1'", "'0.0.1'");
    let test = "import unittest, iniconfig\nclass T(unittest.TestCase):\n    def test_ours(self):\n        assert iniconfig.OURS\n";
    let base = [
        ("pyproject.toml", &*project),
        ("requirements-test.txt", "pytest==9.0.1"),
        ("src/iniconfig/__init__.py", "OURS = True\n"),
        ("test_it.py", test),
    ];
    let world = World::with_change(&base, &[("src/iniconfig/__init__.py", "OURS = None\n")]);
    let run = world.observe(&["main", "--", "python", "-m", "unittest"]).exits(0);
    assert_eq!(run.blames("test_ours", "APPLICATION_BUG", true)["evidence"]["base"], "passes");
}

#[test]
fn a_module_that_stops_loading_and_a_test_that_exits() {
    let base = [
        ("shop.py", "def double(n): pass\n"),
        ("test_a.py", "from shop import double\ndef test_a(): pass\n"),
        ("test_b.py", "def test_b(): pass\n"),
    ];
    let world = World::with_change(&base, &[("shop.py", "def twice(n): pass\n")]);
    let run = world.observe(&["main", "--gate=change"]).exits(1);
    assert_eq!(run.entry("test_a.py")["evidence"]["base"], "passes");
    assert_eq!(counts(&run), [1, 1, 0]);

    world.commit("Exit", &[base[0], ("test_b.py", "import os\ndef test_b(): os._exit(0)\n")]);
    let run = world.observe(&["main", "--gate=change", "--", "pytest", "-k", "test_b"]).exits(1);
    assert_eq!(run.entry("test_b.py::test_b")["evidence"]["stage"], "crash");
}

#[test]
fn unittest_without_a_manifest() {
    let tests = "import unittest
from shop import double

class Prices(unittest.TestCase):
    def test_doubles(self):
        for n in [0, 3]:
            print('it is', double(n))
            with self.subTest(n):
                self.assertEqual(double(n), n + n)

    def test_zero(self):
        self.assertEqual(double(0), 0)

    @unittest.skip('later')
    def test_later(self):
        pass

class Broken(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        raise ValueError('always')

    def test_already_red(self):
        pass
";
    Story {
        base: &[GOOD, ("tests/test_prices.py", tests)],
        change: &[BAD],
        broken: ("test_prices.Prices.test_doubles", "tests/test_prices.py", 5),
        excerpt: ("AssertionError: 9 != 6\n", "  at tests/test_prices.py:9 in test_doubles"),
        counts: [1, 2, 1],
    }
    .check("it is 6");
}

#[test]
fn rerun_sees_each_of_several_quick_edits_of_one_size() {
    let tests = "import unittest, app\nclass T(unittest.TestCase):\n    \
        def test_value(self): print(app.VALUE)\n";
    let world = World::with_change(&[("test_app.py", tests), ("app.py", "")], &[]);
    let edits = "for n in 1 2 3 4; do echo VALUE=$n >app.py; rerun; done";
    let run = world.xtask(&["debug", "--backend=namespace", "--", edits]).exits(0);
    let values = run.stdout.lines().filter_map(|line| line.parse().ok());
    assert_eq!(Vec::<u8>::from_iter(values), [1, 2, 3, 4], "{}", run.stdout);
}

#[test]
fn an_old_failure_runs_again_and_costs_neither_the_other_tests_nor_the_next_base() {
    let tests = "import unittest, app\nclass T(unittest.TestCase):\n    \
        def test_old(self): self.fail('old')\n    def test_value(self): assert app.VALUE == 1\n";
    let base = [("test_app.py", tests), ("app.py", "VALUE = 1\n"), ("page", "1")];
    let world = World::with_change(&base, &[("app.py", "VALUE = 1  # Edited\n")]);
    let gate = || world.observe(&["main", "--gate=change"]);
    gate().exits(0);
    world.git(&["branch", "-f", "main"]);

    world.commit("Edit", &[("page", "2")]);
    let run = gate().exits(0).says("running only the 1 test").never_says("running the base");
    run.blames("test_old", "APPLICATION_BUG", false);
    assert_eq!(run.json()["tests"]["unaffected"], 1);
    world.commit("Break", &[("app.py", "VALUE = 2\n")]);
    gate().exits(1).blames("test_value", "APPLICATION_BUG", true);
}
