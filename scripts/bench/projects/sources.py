"""Keeps each project's published files in a git repository of one commit."""

from __future__ import annotations

import json
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from ecosystems import ECOSYSTEMS
from records import Project
from workbench import Workbench

AUTHOR = ("-c", "user.name=bench", "-c", "user.email=bench@example.invalid")


def repository(bench: Workbench, project: Project) -> Path:
    return bench.directory("repositories") / project.slug


def fetch(bench: Workbench, project: Project) -> Project:
    """With no version, it takes the current release. The result says which that is."""
    path = repository(bench, project)
    record = path.with_name(f"{path.name}.version")
    if record.exists() and project.version in ("", json.loads(record.read_text())):
        return replace(project, version=json.loads(record.read_text()))
    record.unlink(missing_ok=True)
    shutil.rmtree(path, ignore_errors=True)
    with tempfile.TemporaryDirectory(dir=bench.work) as scratch:
        files, version = ECOSYSTEMS[project.ecosystem].fetch(bench, project, Path(scratch))
        files.rename(path)
    bench.prepare(path, "git", "init", "--quiet", "--initial-branch=main")
    bench.prepare(path, "git", "add", "--all", "--force")
    bench.prepare(path, "git", *AUTHOR, "commit", "--quiet", f"--message=Release {version}")
    record.write_text(json.dumps(version))
    return replace(project, version=version)
