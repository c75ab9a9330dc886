"""Makes the labelled cases, and a git repository for each."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import fetch
import held_out
from model import (
    APPLICATION_BUG,
    ENVIRONMENT_ISSUE,
    FLAKY_FAILURE,
    TEST_BUG,
    Case,
    Edit,
    Label,
    Project,
)
from planted import NAME, planted_test
from projects import PROJECTS

# A cause, and whether the change adds the test. Each half's projects take them in turn.
_FLAKES = (("coin", True), ("die", False), ("coin", False), ("die", True))
_OUTSIDE_CAUSES = (("program", True), ("service", False), ("host", True), ("program", False))


def all_cases(port: int) -> list[Case]:
    cases: list[Case] = []
    projects = PROJECTS + held_out.PROJECTS
    for project in projects:
        peers = [other for other in projects if other.half == project.half]
        turn = peers.index(project) % len(_FLAKES)
        cases.extend(_edited(project, port))
        cases.append(_with_planted_test(project, FLAKY_FAILURE, *_FLAKES[turn], port))
        cases.append(_with_planted_test(project, ENVIRONMENT_ISSUE, *_OUTSIDE_CAUSES[turn], port))
        for release in project.releases:
            label = Label(TEST_BUG, True, release.culprits, release.test)
            message = f"Release {release.new}"
            cases.append(
                Case(project, f"release-{release.new}", (label,), message, release=release)
            )
        cases.extend(case for case in held_out.EXTRA_CASES if case.project == project)
    return cases


def _edited(project: Project, port: int) -> Iterator[Case]:
    def blaming(verdict: str, edit: Edit) -> Label:
        return Label(verdict, True, (edit.path,))

    def case(kind: str, verdict: str, edit: Edit, *more: Edit, message: str = "Tidy up") -> Case:
        labels = (blaming(verdict, edit),)
        return Case(project, kind, labels, message, edits=(edit, *project.decoys, *more))

    def note(text: str) -> Edit:
        return Edit(project.changelog, "", f"- {text}.\n\n")

    first, second = project.bugs
    yield case("regression", APPLICATION_BUG, first, note("Internal clean-up and faster start"))
    yield Case(
        project,
        "regression-beside-old-failure",
        (Label(None, False, test=NAME), blaming(APPLICATION_BUG, second)),
        base_edits=(planted_test(project, "wrong", port),),
        edits=(second, *project.decoys),
    )
    old = (Label(APPLICATION_BUG, False),)
    yield Case(project, "old-failure", old, base_edits=(first,), edits=project.decoys)
    yield case("compile-error", APPLICATION_BUG, project.syntax_error)
    yield case("wrong-test", TEST_BUG, project.wrong_test)
    words = project.deliberate.announcement
    yield case("stale-test", TEST_BUG, project.deliberate.edit, note(words), message=words)


def _with_planted_test(project: Project, verdict: str, cause: str, is_new: bool, port: int) -> Case:
    test = (planted_test(project, cause, port),)
    return Case(
        project,
        f"{'new' if is_new else 'old'}-{cause}",
        (Label(verdict, is_new, test=NAME),),
        base_edits=() if is_new else test,
        edits=project.decoys + (test if is_new else ()),
    )


def build(case: Case, repo: Path, downloads: Path, env: dict[str, str]) -> None:
    """Commits the base on `main`, and the change on the checked-out branch `change`."""
    project = case.project

    def published(version: str) -> Path:
        return fetch.source(project.language, project.name, version, downloads)

    def git(*args: str) -> None:
        identity = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]
        subprocess.run(
            ["git", *identity, *args], cwd=repo, env=env, check=True, capture_output=True
        )

    def commit(message: str, edits: tuple[Edit, ...], *moves: tuple[str, str]) -> None:
        for edit in edits:
            _apply(edit, repo)
        for old, new in moves:
            os.renames(repo / old, repo / new)
        git("add", "--all", "--force")
        git("commit", "--allow-empty", "--message", message)

    shutil.rmtree(repo, ignore_errors=True)
    _copy(published(case.release.old if case.release else project.version), repo)
    git("init", "--initial-branch", "main")
    commit(
        "Import the published sources",
        () if case.release else project.preparation + case.base_edits,
    )
    git("checkout", "-b", "change")
    if case.release:
        git("rm", "-r", ".")
        _copy(published(case.release.new), repo)
        git("add", "--all", "--force")
        git("rm", "-r", "--force", *project.tests)
        git("checkout", "main", "--", *project.tests)
    commit(case.message, case.edits, *case.moves)


def _copy(source: Path, repo: Path) -> None:
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(source, repo, ignore=ignore, copy_function=shutil.copy, dirs_exist_ok=True)


def _apply(edit: Edit, repo: Path) -> None:
    path = repo / edit.path
    text = path.read_text(encoding="utf-8") if path.exists() else ""
    if edit.old not in text:
        raise SystemExit(f"{edit.path} does not hold {edit.old!r}")
    path.write_text(text.replace(edit.old, edit.new, 1), encoding="utf-8")
