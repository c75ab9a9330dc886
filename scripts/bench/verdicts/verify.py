"""Checks the labels with each project's own runner, on this machine and without the tool."""

from __future__ import annotations

import dataclasses
import os
import subprocess
import sys
import threading
from pathlib import Path

import extra_kinds
from cases import build
from model import ENVIRONMENT_ISSUE, FLAKY_FAILURE, Case

_TRIES = 50
_INSTALLING = threading.Lock()


def holds(case: Case, work: Path, env: dict[str, str]) -> bool:
    """Whether the case fails, and passes, where its label says."""
    project = case.project
    area = work / "verify" / project.name.replace("/", "-")
    repo = area / "repo"
    path = [area / "bin", work / "verify/venv/bin", area / "node_modules/.bin"]
    env = env | {
        "PATH": os.pathsep.join([*map(str, path), env["PATH"]]),
        "CARGO_TARGET_DIR": str(area / "target"),
        "PYTHONDONTWRITEBYTECODE": "1",
    }

    def run(script: str) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run(
            script, shell=True, cwd=repo, env=env, capture_output=True, check=False
        )

    def succeeds(script: str) -> bool:
        return run(script).returncode == 0

    def run_tests(branch: str) -> subprocess.CompletedProcess[bytes]:
        return run(f"git checkout --force {branch} && {project.test_command}")

    def passes(branch: str) -> bool:
        return run_tests(branch).returncode == 0

    build(case, repo, work / "downloads", env)
    with _INSTALLING:
        if project.language == "python" and not (work / "verify/venv").exists():
            succeeds(f"{sys.executable} -m venv ../../venv && ../../venv/bin/pip install pytest")
    if project.language == "javascript" and not (area / "node_modules").exists():
        succeeds("cp package.json .. && cd .. && npm install --ignore-scripts")

    if check := extra_kinds.CHECKS.get(case.kind):
        base, change = (extra_kinds.Run.of(run_tests(branch)) for branch in ("main", "change"))
        return check(case, base, change)
    if case.labels[0].verdict == FLAKY_FAILURE:
        first = passes("change")
        return any(passes("change") != first for _ in range(_TRIES))
    if case.labels[0].verdict == ENVIRONMENT_ISSUE:
        # The server is reachable from here, so only the program is still to supply.
        succeeds("rm -rf ../bin")
        if passes("change") == case.kind.endswith("program"):
            return False
        succeeds(
            "mkdir -p ../bin && printf '#!/bin/sh\\n' >../bin/fixture-maker && chmod +x ../bin/*"
        )
        return passes("change")
    base_is_sound = all(label.in_scope for label in case.labels)
    if passes("change") or passes("main") != base_is_sound:
        return False
    if case.release:
        newer = dataclasses.replace(project, version=case.release.new, preparation=())
        build(Case(newer, case.kind, case.labels), repo, work / "downloads", env)
        return passes("main")
    if case.kind == "regression-beside-feature":
        build(dataclasses.replace(case, edits=case.edits[1:]), repo, work / "downloads", env)
        return passes("change")
    if len(case.labels) > 1:
        build(dataclasses.replace(case, base_edits=()), repo, work / "downloads", env)
        return not passes("change")
    return True
