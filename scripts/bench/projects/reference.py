"""Runs a project's own command outside the sandbox, once, and keeps the results."""

from __future__ import annotations

import json
import tempfile
from dataclasses import asdict
from pathlib import Path

import sources
from ecosystems import ECOSYSTEMS
from records import Project, Run, Test, Unusable
from workbench import Workbench


def results(bench: Workbench, project: Project, processor_seconds: float = float("inf")) -> Run:
    kept = bench.directory("reference") / f"{project.slug}-{project.version}.json"
    if not kept.exists():
        log = kept.with_suffix(".log")
        log.write_text("")
        bench = Workbench(bench.work, log=log, processor_seconds_left=processor_seconds)
        try:
            run = run_in_clone(bench, project)
        except Unusable as reason:
            run = Run("", [], [str(reason)])
        kept.write_text(json.dumps(asdict(run)))
    fields = json.loads(kept.read_text())
    if fields["problems"]:
        raise Unusable(fields["problems"][0])
    return Run(fields["command"], [Test(*test) for test in fields["tests"]])


def run_in_clone(bench: Workbench, project: Project) -> Run:
    with tempfile.TemporaryDirectory(dir=bench.work) as directory:
        tree, scratch = Path(directory, "tree"), Path(directory, "scratch")
        scratch.mkdir()
        bench.prepare(scratch, "git", "clone", str(sources.repository(bench, project)), str(tree))
        ecosystem = ECOSYSTEMS[project.ecosystem]
        bench.leave_root(Path(directory), ecosystem.toolchain)
        run = ecosystem.run(bench, project, tree, scratch)
    if not any(test.outcome == "passed" for test in run.tests):
        raise Unusable(f"`{run.command}` passes no test")
    return run
