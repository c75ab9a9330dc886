"""Gems, under `rake`, with Debian's libraries in place of Bundler's."""

from __future__ import annotations

import json
import re
from pathlib import Path

from debian import debian
from records import Outcome, Project, Run, Test, Unusable
from workbench import Workbench

from .description import Ecosystem, fetch_from_debian, holds

HOOK = Path(__file__).with_name("ask-for-names.rb")
RSPEC: dict[str, Outcome] = {"passed": "passed", "failed": "failed", "pending": "skipped"}
MARKS: dict[str, Outcome] = {
    **dict.fromkeys(".N", "passed"),
    **dict.fromkeys("FE", "failed"),
    **dict.fromkeys("SOP", "skipped"),
}
MINITEST = re.compile(r"(?m)^(\S.*#test_.*?) = (?s:.*?)\d+\.\d+ s = ([.FES])")
SPEC_NUMBER = re.compile(r"#test_\d{4}_")
TEST_UNIT_CASE = re.compile(r"( +)(\S.*): ")
TEST_UNIT_RESULT = re.compile(r"( +)(test.*?):\s+([.FEOPN])(?:: \(.*\))?")


def fetch(bench: Workbench, project: Project, scratch: Path) -> tuple[Path, str]:
    fetched = fetch_from_debian(bench, project, scratch)
    apt = debian(bench.work)
    apt.install(["ruby", "rake", "bundler", *apt.build_depends(project.name, r"ruby-.*")])
    return fetched


def run(bench: Workbench, project: Project, tree: Path, scratch: Path) -> Run:
    listing = bench.test(tree, "rake", "--all", "--tasks")
    tasks = re.findall(r"(?m)^rake (\S+)", listing.output)
    task = next((name for name in ("test", "spec", "default") if name in tasks), None)
    if listing.status == 0 and task:
        command = ["rake", task]
    elif (tree / ".rspec").exists():
        command = ["rspec"]
    else:
        raise Unusable("its Rakefile does not load with Debian's libraries, or has no test task")
    report = scratch / "rspec.json"
    options = {"RUBYOPT": f"-r{HOOK}", "SPEC_OPTS": f"--format json --out {report}"}
    output = bench.test(tree, *command, env=options).output
    return Run(" ".join(command), rspec(report) + (minitest(output) or test_unit(output)))


def minitest(output: str) -> list[Test]:
    results = MINITEST.findall(output)
    return [Test(SPEC_NUMBER.sub(" ", name), MARKS[mark]) for name, mark in results]


def rspec(report: Path) -> list[Test]:
    text = report.read_text() if report.exists() else ""
    examples = json.loads(text)["examples"] if text else []
    return [Test(example["full_description"], RSPEC[example["status"]]) for example in examples]


def test_unit(output: str) -> list[Test]:
    tests = []
    case = ""
    for line in output.splitlines():
        if result := TEST_UNIT_RESULT.fullmatch(line):
            tests.append(Test(f"{case} {result[2]}", MARKS[result[3]]))
        elif heading := TEST_UNIT_CASE.fullmatch(f" {line}"):
            case = heading[2]
    return tests


ECOSYSTEM = Ecosystem(
    toolchain="ruby",
    debian_package=r"ruby-.*",
    installed_metadata=None,
    has_tests=holds(r"Rakefile", r"(test|spec)/.*\.rb"),
    fetch=fetch,
    run=run,
)
