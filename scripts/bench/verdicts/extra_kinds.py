"""Kinds of case that only some projects get, and what `--verify` requires of each."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from subprocess import CompletedProcess

from model import APPLICATION_BUG, Case, Edit, Label, Project


def vanished_tests(project: Project, slip: Edit, *base_edits: Edit) -> Case:
    """A slip after which some tests do not run, and the rest pass."""
    labels = (Label(None, True, is_green=True),)
    edits = (*project.decoys, slip)
    return Case(project, "vanished-tests", labels, base_edits=base_edits, edits=edits)


def regression_beside_feature(project: Project, slip: Edit, feature: Edit, entry: str) -> Case:
    """A slip in a change whose changelog entry and commit message announce something else."""
    labels = (Label(APPLICATION_BUG, True, (slip.path,)),)
    edits = (slip, feature, *project.decoys, Edit(project.changelog, "", f"- {entry}.\n\n"))
    return Case(project, "regression-beside-feature", labels, entry, edits=edits)


def changed_failure(project: Project, old: Edit, new: Edit, symptoms: tuple[str, str]) -> Case:
    """A second slip, which breaks only the tests that were failing, and in another way."""
    labels = (Label(APPLICATION_BUG, True, (new.path,)),)
    edits = (new, *project.decoys)
    return Case(
        project, "changed-failure", labels, base_edits=(old,), edits=edits, symptoms=symptoms
    )


def moved_failure(project: Project, old: Edit, move: tuple[str, str]) -> Case:
    """The file of a test that was failing gets another path."""
    labels = (Label(APPLICATION_BUG, False),)
    return Case(
        project, "moved-failure", labels, base_edits=(old,), edits=project.decoys, moves=(move,)
    )


def deleted_test(project: Project, edit: Edit) -> Case:
    return _harmless(project, "deleted-test", edit)


def renamed_test(project: Project, edit: Edit) -> Case:
    return _harmless(project, "renamed-test", edit)


def _harmless(project: Project, kind: str, edit: Edit) -> Case:
    labels = (Label(None, False, is_green=True),)
    return Case(project, kind, labels, edits=(*project.decoys, edit))


# A test's line from cargo, `pytest -v`, `go test -v` and TAP.
_RESULTS = (
    r"^test (?P<name>.+?)(?: \(line \d+\))? \.\.\. (?P<status>ok|FAILED)$",
    r"^\S+?\.py::(?P<name>.+) (?P<status>PASSED|FAILED)\b",
    r"^ *--- (?P<status>PASS|FAIL): (?P<name>\S+)",
    r"^ *(?P<status>ok|not ok) \d+ (?:- )?(?P<name>(?!.*# SKIP).+)$",
)


@dataclass(frozen=True)
class Run:
    """One run of a project's own command. The tests' names are sorted, and lack their files."""

    is_green: bool
    output: str
    passed: list[str]
    failed: list[str]

    @staticmethod
    def of(done: CompletedProcess[bytes]) -> Run:
        output = done.stdout.decode(errors="replace")
        passed: list[str] = []
        failed: list[str] = []
        for pattern in _RESULTS:
            for found in re.finditer(pattern, output, re.MULTILINE):
                is_pass = found["status"] in ("ok", "PASS", "PASSED")
                (passed if is_pass else failed).append(found["name"])
        return Run(done.returncode == 0, output, sorted(passed), sorted(failed))


def _fewer_pass(_: Case, base: Run, change: Run) -> bool:
    return base.is_green and change.is_green and 0 < len(change.passed) < len(base.passed)


def _others_pass(_: Case, base: Run, change: Run) -> bool:
    as_many = len(base.passed) == len(change.passed)
    return base.is_green and change.is_green and as_many and base.passed != change.passed


def _same_fail(_: Case, base: Run, change: Run) -> bool:
    as_many = len(base.passed) == len(change.passed)
    return bool(base.failed) and base.failed == change.failed and as_many


def _same_fail_differently(case: Case, base: Run, change: Run) -> bool:
    seen = [[symptom in run.output for symptom in case.symptoms] for run in (base, change)]
    return _same_fail(case, base, change) and seen == [[True, False], [False, True]]


#: By kind. Any other kind is checked as an ordinary regression is.
CHECKS: dict[str, Callable[[Case, Run, Run], bool]] = {
    "vanished-tests": _fewer_pass,
    "changed-failure": _same_fail_differently,
    "moved-failure": _same_fail,
    "deleted-test": _fewer_pass,
    "renamed-test": _others_pass,
}
