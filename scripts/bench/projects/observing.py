"""Runs the tool on a project, with no config and no test command."""

from __future__ import annotations

import json
import shlex
from pathlib import Path

import formats
import sources
from records import Project, Run, Unusable
from workbench import Workbench

# Against itself there is no base to run. A failure is still rerun, as it is for a user.
OBSERVE = ("observe", "HEAD", "--sandbox", "--backend", "namespace", "--cold")
PROBLEM_ENTRY = "could not observe ("


def results(work: Path, tool: Path, project: Project) -> Run:
    directory = Workbench(work).directory("observed")
    report, junit, log = (directory / f"{project.slug}.{kind}" for kind in ("json", "xml", "log"))
    for path in (report, junit, log):
        path.unlink(missing_ok=True)
    bench = Workbench(work, home_name="tool", log=log)
    command = [str(tool), *OBSERVE, "--json-out", str(report), "--junit-out", str(junit)]
    line = shlex.join(command)
    try:
        done = bench.run(sources.repository(bench, project), command, bench.environment())
    except Unusable as reason:
        return Run(line, [], [str(reason)])
    if not report.exists():
        return Run(line, [], [done.output.strip()[-400:] or f"it exited with {done.status}"])
    problems = [problem["cause"] for problem in json.loads(report.read_text())["problems"]]
    tests = formats.junit(junit, with_class=False)
    return Run(line, [test for test in tests if not test.name.startswith(PROBLEM_ENTRY)], problems)
