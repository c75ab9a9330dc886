"""What a benchmark case is: a published project, two commits, and the right answer."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

Language = Literal["rust", "python", "javascript", "go"]
Style = Literal["rust", "unittest", "mocha", "node:test", "go"]
Half = Literal["development", "held-out"]

APPLICATION_BUG = "APPLICATION_BUG"
TEST_BUG = "TEST_BUG"
FLAKY_FAILURE = "FLAKY_FAILURE"
ENVIRONMENT_ISSUE = "ENVIRONMENT_ISSUE"
VERDICTS = (APPLICATION_BUG, TEST_BUG, FLAKY_FAILURE, ENVIRONMENT_ISSUE)


@dataclass(frozen=True)
class Edit:
    """Replaces the first `old` in a file. An empty `old` puts `new` at the top of the file."""

    path: str
    old: str
    new: str


@dataclass(frozen=True)
class Deliberate:
    """A change of behaviour that its author announces, leaving the tests as they were."""

    edit: Edit
    announcement: str


@dataclass(frozen=True)
class Release:
    """Two consecutive releases. The newer passes its own tests and fails the older one's."""

    old: str
    new: str
    culprits: tuple[str, ...]
    test: str = ""


@dataclass(frozen=True)
class Project:
    name: str
    version: str
    language: Language
    half: Half
    style: Style
    #: The runner's own command, with which `--verify` checks the labels.
    test_command: str
    #: Files and directories that hold only tests.
    tests: tuple[str, ...]
    #: Where a new test file is picked up, with `{}` for its name.
    new_test: str
    changelog: str
    #: Two slips, which break different tests.
    bugs: tuple[Edit, Edit]
    #: Edits to code that change no behaviour.
    decoys: tuple[Edit, ...]
    syntax_error: Edit
    wrong_test: Edit
    deliberate: Deliberate
    releases: tuple[Release, ...] = ()
    #: Made to the published files before the first commit.
    preparation: tuple[Edit, ...] = ()
    #: The package that a planted Go test joins.
    package: str = ""


@dataclass(frozen=True)
class Label:
    """The right answer for the failures whose name holds `test`, or else for all the others."""

    verdict: str | None
    in_scope: bool
    culprits: tuple[str, ...] = ()
    test: str = ""
    #: No test fails, so a report need not hold an entry unless it is in scope.
    is_green: bool = False


@dataclass(frozen=True)
class Case:
    project: Project
    kind: str
    labels: tuple[Label, ...]
    message: str = "Tidy up"
    base_edits: tuple[Edit, ...] = ()
    edits: tuple[Edit, ...] = ()
    release: Release | None = None
    #: Files that the change moves after its edits: from, to.
    moves: tuple[tuple[str, str], ...] = ()
    #: Text that only the base's failure prints, and text that only the change's does.
    symptoms: tuple[str, str] = ("", "")

    @property
    def name(self) -> str:
        return f"{self.project.name}/{self.kind}"
