"""Source distributions, under tox, or else under the command of their CI or Makefile."""

from __future__ import annotations

import configparser
import re
import shlex
import shutil
import sys
import tomllib
from pathlib import Path

import formats
from records import Outcome, Project, Run, Test, Unusable
from workbench import Workbench

from .description import CI_FILES, Ecosystem, holds, text_of, unpack

TEST_FILE = r"(.*/)?test[^/]*\.py"
RUNNER = re.compile(r"\b(pytest|py\.test|unittest)\b")
RUNNER_LINE = re.compile(
    r"(?m)^[\s@-]*(?:run: *)?(?:(?:python3?|coverage run|uv run)(?: -\S+)* )?"
    r"((?:pytest|unittest)\b[^$\n&|;\\]*)$"
)
TEST_GROUP = re.compile(r"tests?|testing")
UNITTEST_RESULT = re.compile(
    r"(?ms)^\w+ \(([\w.]+)\)\s.*?(?:\.\.\. |^)"
    r"(ok|FAIL|ERROR|skipped|expected failure|unexpected success)\b"
)
UNITTEST: dict[str, Outcome] = {"ok": "passed", "skipped": "skipped", "expected failure": "skipped"}


def fetch(bench: Workbench, project: Project, scratch: Path) -> tuple[Path, str]:
    wanted = f"{project.name}=={project.version}" if project.version else project.name
    pip = (sys.executable, "-m", "pip", "download", "--no-deps", "--no-binary", project.name)
    bench.prepare(scratch, *pip, wanted)
    tree = unpack(next(scratch.glob("*.tar.*")), scratch)
    # Build output, which no repository holds.
    for metadata in list(tree.glob("**/*.egg-info")):
        shutil.rmtree(metadata)
    return tree, re.findall(r"(?m)^Version: (.*)", text_of(tree, "PKG-INFO"))[0]


def run(bench: Workbench, project: Project, tree: Path, scratch: Path) -> Run:
    if not any(re.fullmatch(TEST_FILE, str(path)) for path in tree.rglob("*.py")):
        raise Unusable("its archive holds no tests")
    settings = text_of(tree, "tox.ini", "setup.cfg", "pyproject.toml")
    if (tree / "tox.toml").exists() or re.search(r"(?m)^\[(testenv|tool\.tox)", settings):
        return run_tox(bench, tree, scratch)
    stated = RUNNER_LINE.search(text_of(tree, *CI_FILES, "Makefile"))
    if stated:
        return run_stated(bench, tree, scratch, stated[1])
    if (tree / "pytest.ini").exists() or re.search(r"(?m)^\[(tool[.:])?pytest", settings):
        return run_stated(bench, tree, scratch, "pytest")
    raise Unusable("its archive does not say how it is tested")


def run_tox(bench: Workbench, tree: Path, scratch: Path) -> Run:
    tools = bench.home / "tox"
    tox = str(tools / "bin/tox")
    if not Path(tox).exists():
        bench.prepare(scratch, sys.executable, "-m", "venv", str(tools))
        bench.prepare(scratch, str(tools / "bin/pip"), "install", "tox", "tox-uv")
    listed = bench.prepare(tree, tox, "list", "--no-desc").split()
    this_python = rf"(py)?3\.?{sys.version_info.minor}(-.*)?"
    name = next((name for name in listed if re.fullmatch(this_python, name)), "py")
    shown = bench.prepare(tree, tox, "config", "-e", name, "-k", "commands_pre", "commands")
    config = configparser.ConfigParser(interpolation=None)
    config.read_string(shown[shown.index("[testenv:") :])
    section = config[f"testenv:{name}"]
    lines = [line for line in section["commands"].splitlines() if RUNNER.search(line)]
    if not lines:
        raise Unusable("tox runs neither pytest nor unittest")
    bench.prepare(tree, tox, "run", "-e", name, "--notest")
    inside = [tox, "exec", "-e", name, "--skip-pkg-install", "--skip-uv-sync", "--"]
    for line in section["commands_pre"].strip().splitlines():
        bench.prepare(tree, *inside, *shlex.split(line))
    tests = [test for line in lines for test in run_runner(bench, tree, scratch, inside, line)]
    return Run(f"tox -e {name} ({'; '.join(lines)})".replace(f"{tree}/", ""), tests)


def run_stated(bench: Workbench, tree: Path, scratch: Path, line: str) -> Run:
    python = str(scratch / "venv/bin/python")
    bench.prepare(scratch, sys.executable, "-m", "venv", "venv")
    bench.prepare(scratch, python, "-m", "pip", "install", "--upgrade", "pip")
    wanted = test_requirements(tree) + (["pytest"] if line.startswith("pytest") else [])
    bench.prepare(tree, python, "-m", "pip", "install", *wanted)
    path = f"PATH={scratch}/venv/bin:{bench.environment()['PATH']}"
    return Run(line, run_runner(bench, tree, scratch, ["env", path, python, "-m"], line))


def test_requirements(tree: Path) -> list[str]:
    """pip's arguments for the project, and for its extras, groups and files named for tests."""
    extras = re.findall(r"(?m)^Provides-Extra: (.*)", text_of(tree, "PKG-INFO"))
    groups = tomllib.loads(text_of(tree, "pyproject.toml")).get("dependency-groups", {})
    files = [str(path.relative_to(tree)) for path in sorted(tree.glob("**/*.txt"))]
    for named in (TEST_GROUP, re.compile("dev")):
        extra = ",".join(filter(named.fullmatch, extras))
        others = [f"--group={group}" for group in groups if named.fullmatch(group)]
        others += [f"-r{path}" for path in files if "requirements" in path and named.search(path)]
        if extra or others:
            return ["--editable", f".[{extra}]" if extra else ".", *others]
    return ["--editable", "."]


def run_runner(
    bench: Workbench, tree: Path, scratch: Path, prefix: list[str], line: str
) -> list[Test]:
    command = [*prefix, *shlex.split(line)]
    if "unittest" in command:
        results = UNITTEST_RESULT.findall(bench.test(tree, *command, "--verbose").output)
        return [Test(name, UNITTEST.get(said, "failed")) for name, said in results]
    report = scratch / "pytest.xml"
    report.unlink(missing_ok=True)
    done = bench.test(tree, *command, f"--junitxml={report}", "--maxfail=0")
    if "during collection" in done.output:
        raise Unusable("pytest cannot collect its tests")
    return formats.junit(report, with_class=True)


ECOSYSTEM = Ecosystem(
    toolchain=sys.executable,
    debian_package=r"python3-.*",
    installed_metadata=r"usr/lib/python3/dist-packages/([^/-]+)[^/]*-info/(?:METADATA|PKG-INFO)",
    has_tests=holds(TEST_FILE),
    fetch=fetch,
    run=run,
)
