"""What an ecosystem has to say, and the steps that several share."""

from __future__ import annotations

import re
import tarfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from debian import debian
from records import Project, Run, Unusable
from workbench import Workbench

CI_FILES = (".github/workflows/*.y*ml", ".gitlab-ci.yml", ".travis.yml", ".circleci/config.yml")


@dataclass(frozen=True)
class Ecosystem:
    toolchain: str
    """Its main program."""
    debian_package: str
    """A pattern for the names of its libraries in Debian."""
    installed_metadata: str | None
    """A pattern for the installed file that gives the registry's name. None: Debian serves it."""
    has_tests: Callable[[list[str]], bool]
    """Judged by the files of Debian's source package."""
    fetch: Callable[[Workbench, Project, Path], tuple[Path, str]]
    """Unpacks a release below a scratch directory, and gives its files and version."""
    run: Callable[[Workbench, Project, Path, Path], Run]
    """Runs the project's own command in a tree, with a scratch directory beside it."""


def holds(*patterns: str) -> Callable[[list[str]], bool]:
    return lambda files: all(any(re.fullmatch(it, path) for path in files) for it in patterns)


def unpack(archive: Path, scratch: Path) -> Path:
    target = scratch / "unpacked"
    with tarfile.open(archive) as files:
        try:
            files.extractall(target, filter="data")
        except tarfile.FilterError as refusal:
            raise Unusable(f"its archive is unsafe: {refusal}") from None
    entries = list(target.iterdir())
    return entries[0] if len(entries) == 1 else target


def fetch_from_debian(bench: Workbench, project: Project, scratch: Path) -> tuple[Path, str]:
    archive = debian(bench.work).upstream_archive(project.name, project.version, scratch)
    return unpack(archive, scratch), project.version


def text_of(tree: Path, *patterns: str) -> str:
    paths = (path for pattern in patterns for path in sorted(tree.glob(pattern)) if path.is_file())
    return "\n".join(path.read_text(errors="replace") for path in paths)
