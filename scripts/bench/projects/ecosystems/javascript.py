"""npm packages, under `npm test`. Few publish their tests to npm, so the sources are Debian's."""

from __future__ import annotations

import json
from pathlib import Path

import formats
from records import Outcome, Project, Run, Test, Unusable
from workbench import Workbench

from .description import Ecosystem, fetch_from_debian, holds

HOOK = Path(__file__).with_name("ask-for-reports.cjs")
TEST_FILE = r"(tests?|spec|__tests__)(/.*)?\.[cm]?[jt]s"
OUTCOMES: dict[str, Outcome] = {"passed": "passed", "failed": "failed"}


def run(bench: Workbench, project: Project, tree: Path, scratch: Path) -> Run:
    script = json.loads((tree / "package.json").read_text()).get("scripts", {}).get("test")
    if not script:
        raise Unusable("it has no test script")
    bench.prepare(tree, "npm", "install", "--ignore-scripts", "--no-audit", "--no-fund")
    # Install scripts may run the tests, so they too are kept off the network.
    if bench.test(tree, "sh", "-c", "npm rebuild && npm install --offline --no-audit").status != 0:
        raise Unusable("its install scripts fail")
    env = {"NODE_OPTIONS": f"--require {HOOK}", "REPORTS": str(scratch), "npm_config_offline": "1"}
    tests = formats.tap(bench.test(tree, "npm", "test", env=env).output)
    for report in sorted(scratch.glob("*.json")):
        tests += [
            Test(test["fullName"], OUTCOMES.get(test["status"], "skipped"))
            for file in json.loads(report.read_text())["testResults"]
            for test in file["assertionResults"]
        ]
    return Run(f"npm test ({script})", tests)


ECOSYSTEM = Ecosystem(
    toolchain="node",
    debian_package=r"node-.*",
    installed_metadata=None,
    has_tests=holds(r"package\.json", TEST_FILE),
    fetch=fetch_from_debian,
    run=run,
)
