"""Warm runs of published projects, beside the same tests run in place."""

from __future__ import annotations

import itertools
import json
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from machine import Machine, row

sys.path.append(str(Path(__file__).parent.parent / "verdicts"))
from fetch import source  # noqa: E402
from model import Language  # noqa: E402


@dataclass(frozen=True)
class Project:
    language: Language
    name: str
    version: str
    install: str
    test: str
    file: str
    comment: str
    bug: tuple[str, str]


PROJECTS = (
    Project(
        "rust", "strsim", "0.11.1", "cargo fetch", "cargo test", "src/lib.rs", "//",
        ("prev_two_distances[j - 1] + 1", "prev_two_distances[j - 1] + 2"),
    ),
    Project(
        "python", "inflection", "0.5.1",
        "python3 -m venv ../venv; ../venv/bin/pip -q install pytest -e .",
        "../venv/bin/python -m pytest", "inflection/__init__.py", "#",
        ("in (11, 12, 13)", "in (11, 12)"),
    ),
    Project(
        "javascript", "url-join", "4.0.0", "npm install --no-package-lock", "npm test",
        "lib/url-join.js", "//", ("parts.join('&')", "parts.join('?')"),
    ),
)  # fmt: skip


def warm_runs(machine: Machine) -> None:
    for project in PROJECTS:
        measure(machine, project)


def measure(machine: Machine, project: Project) -> None:
    path = machine.work / project.name
    shutil.rmtree(path, ignore_errors=True)
    shutil.copytree(source(project.language, project.name, project.version, machine.work), path)
    code = path / project.file
    # Spare lines, so that 31 harmless edits are hunks of their own on both sides of the bug.
    spare = [f"{project.comment} spare {n}\n{project.comment}\n" for n in range(31)]
    original = "".join([*spare[:15], code.read_text(), "\n", *spare[15:]])
    code.write_text(original)
    machine.sh(path, f"git init -q; git add -Af; git commit -qm base; {project.install}")
    machine.xtask(path, "warm")

    def stage(text: str) -> None:
        code.write_text(text)
        machine.run(path, "git", "add", project.file)

    counter = itertools.count()
    machine.sh(path, "git update-ref refs/remotes/origin/main HEAD")
    pair = machine.pair(
        lambda: machine.xtask(path, "observe", "--gate"),
        lambda: machine.sh(path, project.test),
        before=lambda: stage(original.replace("spare 0", f"edit {next(counter)}")),
    )
    row(f"warm green run, {project.name} ({project.language})", "the tests in place", pair, 1.3)

    if previous := machine.previous:
        previous.xtask(path, "warm")
        pair = machine.pair(
            lambda: machine.xtask(path, "observe", "--gate"),
            lambda: previous.xtask(path, "observe", "--gate"),
            scale=3,
        )
        row(f"warm green run, {project.name}", "the previous build", pair, 1)

    def commit(text: str) -> str:
        stage(text)
        return machine.sh(path, "git commit-tree -p HEAD -m edit $(git write-tree)").strip()

    green = commit(original.replace("spare 0", "edit"))
    red = commit(original.replace(f"{project.comment} spare", f"{project.comment} edit").replace(*project.bug))

    def find_culprit() -> None:
        report = json.loads(machine.xtask(path, "observe", "--rev", red, "--json-only"))
        line = original[: original.index(project.bug[0])].count("\n") + 1
        if report["classifications"][0]["culprit"] != {"path": project.file, "line": line}:
            raise SystemExit(f"{project.name}: the culprit was not found")

    pair = machine.pair(
        find_culprit, lambda: machine.xtask(path, "observe", "--rev", green, "--gate"), scale=0
    )
    row(f"warm red run, 32 hunks, {project.name}", "its green run", pair, 10)
