"""What the benchmark passes around."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Outcome = Literal["passed", "failed", "skipped"]
# Ends the name of a test that is known only by its group.
UNNAMED = "(unnamed)"
HALVES = ("development", "held-out")


class Test(NamedTuple):
    name: str
    outcome: Outcome


@dataclass(frozen=True)
class Project:
    ecosystem: str
    name: str
    version: str
    half: str = ""

    @property
    def slug(self) -> str:
        return f"{self.ecosystem}-{self.name}".replace("/", "-")


@dataclass
class Run:
    """One side's results for a project."""

    command: str
    tests: list[Test]
    problems: list[str] = field(default_factory=list)


class Unusable(Exception):
    """The project cannot be fetched, built or tested outside the sandbox."""
