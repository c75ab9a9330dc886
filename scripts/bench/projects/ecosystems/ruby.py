"""Gems, under `rake`, with Debian's libraries in place of Bundler's."""

from __future__ import annotations

import json
import re
from pathlib import Path

from debian import debian
from records import UNNAMED, Outcome, Project, Run, Test, Unusable
from workbench import Workbench

from .description import Ecosystem, fetch_from_debian, holds

HOOK = Path(__file__).with_name("ask-for-names.rb")
RSPEC: dict[str, Outcome] = {"passed": "passed", "failed": "failed", "pending": "skipped"}
MARKS: dict[str, Outcome] = {
    **dict.fromkeys(".N", "passed"),
    **dict.fromkeys("FE", "failed"),
    **dict.fromkeys("OP", "skipped"),
}
MINITEST: dict[str, Outcome] = {
    "": "passed",
    "Failure": "failed",
    "Error": "failed",
    "Skipped": "skipped",
}
MINITEST_BREAK = re.compile(r"\d+\.\d+ s = [.FES]|(?<= = )(?=[A-Z]\S*#test_)")
MINITEST_NAME = re.compile(r"(?m)^(\S.*#test_.*) = ")
MINITEST_LISTED = re.compile(r"(?m)^ *\d+\) (Failure|Error|Skipped):\n(.+?)(?: \[\S*\])?:$")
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
    report, plan = scratch / "report.json", scratch / "plan.json"
    options = {"RUBYOPT": f"-r{HOOK}", "SPEC_OPTS": f"--format json --out {report}"}
    output = bench.test(tree, *command, env=options).output
    if report.exists():
        bench.test(tree, *command, env={"SPEC_OPTS": f"--dry-run --format json --out {plan}"})
    return Run(" ".join(command), rspec(report, plan) + (minitest(output) or test_unit(output)))


def minitest(output: str) -> list[Test]:
    """Parallel tests' lines run into one another, so outcomes come from the list at the end."""
    tests = []
    for one_run in output.split("Run options: ")[1:]:
        progress, _, ending = one_run.rpartition("\nFinished in ")
        listed = {name: kind for kind, name in MINITEST_LISTED.findall(ending)}
        for name in MINITEST_NAME.findall(MINITEST_BREAK.sub("\n", progress)):
            tests.append(Test(SPEC_NUMBER.sub(" ", name), MINITEST[listed.get(name, "")]))
    return tests


def rspec(report: Path, plan: Path) -> list[Test]:
    """An example with no description gets one from its matcher, which a dry run never reaches."""
    unnamed = {it["id"] for it in examples(plan) if it["description"].startswith("example at ")}
    tests = []
    for example in examples(report):
        name = example["full_description"]
        if example["id"] in unnamed:
            name = name.removesuffix(example["description"]) + UNNAMED
        tests.append(Test(name, RSPEC[example["status"]]))
    return tests


def examples(report: Path) -> list[dict[str, str]]:
    text = report.read_text() if report.exists() else ""
    return list(json.loads(text)["examples"]) if text else []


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
