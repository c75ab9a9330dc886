"""Green runs of published projects, beside the same tests run in place."""

from __future__ import annotations

import itertools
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


PROJECTS = (
    Project(
        "rust", "strsim", "0.11.1", "cargo fetch", "cargo test", "src/lib.rs", "//",
    ),
    Project(
        "python", "inflection", "0.5.1",
        "python3 -m venv ../venv; ../venv/bin/pip -q install pytest -e .",
        "../venv/bin/python -m pytest", "inflection/__init__.py", "#",
    ),
    Project(
        "javascript", "url-join", "4.0.0", "npm install --no-package-lock", "npm test",
        "lib/url-join.js", "//",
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
    original = code.read_text()
    machine.sh(path, f"git init -q; git add -Af; git commit -qm base; {project.install}")

    counter = itertools.count()

    def edit() -> None:
        code.write_text(f"{original}\n{project.comment} edit {next(counter)}\n")
        machine.run(path, "git", "add", project.file)

    machine.sh(path, "git update-ref refs/remotes/origin/main HEAD")
    pair = machine.pair(
        lambda: machine.xtask(path, "observe", "--gate"),
        lambda: machine.sh(path, project.test),
        before=edit,
    )
    row(f"green, an edit that every test depends on, {project.name} ({project.language})", "the tests in place", pair, 1.15)

    if previous := machine.previous:
        pair = machine.pair(
            lambda: machine.xtask(path, "observe", "--gate"),
            lambda: previous.xtask(path, "observe", "--gate"),
            scale=3,
            before=edit,
        )
        row(f"the same, {project.name}", "the previous build", pair, 1)
