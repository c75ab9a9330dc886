"""A project in no particular language. Its application is functions that return a number."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Literal

#: Where a test can leave a number: in its process, in a file of the tree, or in a file in HOME.
Place = Literal["memory", "tree", "home"]
#: What a failure's message holds that differs in every run.
Noise = Literal["none", "time", "random"]


@dataclass
class Function:
    value: int
    comment: str = ""
    adds_constant: bool = False


@dataclass(frozen=True)
class Product:
    """Of the results of these functions."""

    functions: tuple[str, ...]


@dataclass(frozen=True)
class Slot:
    """Reads as 0 while it is empty."""

    place: Place
    key: str


@dataclass(frozen=True)
class Check:
    """An assertion. The first that fails ends its test."""

    got: Product | Slot
    wanted: int
    noise: Noise = "none"


@dataclass(frozen=True)
class Fill:
    """Leaves a full slot as it is, so that what another run left behind shows."""

    slot: Slot
    function: str


@dataclass(frozen=True)
class Stop:
    """Ends the process, unless the function returns 0."""

    function: str
    status: int


@dataclass(frozen=True)
class Roll:
    """Fails at random, in the percentage of runs that the function returns. It is the last step."""

    function: str


@dataclass(frozen=True)
class Switch:
    """Takes a test out of the run, unless the function returns 0."""

    function: str
    effect: Literal["vanish", "skip"]


Step = Check | Fill | Stop | Roll


@dataclass
class Test:
    #: Survives a rename and a move.
    id: str
    title: str
    steps: list[Step]
    switch: Switch | None = None
    is_marked_skipped: bool = False
    comments_above: int = 0

    @property
    def name(self) -> str:
        """Sorts in the order of the source, so every runner runs a file's tests in one order."""
        return f"{self.id}_{self.title}"


@dataclass
class Project:
    functions: dict[str, Function] = field(default_factory=dict)
    #: By the stem of each file's name.
    test_files: dict[str, list[Test]] = field(default_factory=dict)
    #: Is 0. It is defined above the functions and used below them, so half a rename cannot load.
    constant: str = "ORIGIN"
    readme: str = "# Shop\n"

    def tests(self) -> list[Test]:
        return [test for tests in self.test_files.values() for test in tests]

    def test(self, test_id: str) -> Test:
        return next(test for test in self.tests() if test.id == test_id)

    def file_of(self, test_id: str) -> str:
        test = self.test(test_id)
        return next(stem for stem, tests in self.test_files.items() if test in tests)


def test_id_in(name: str) -> str | None:
    """Whatever a runner has put around the test's own name."""
    found = re.search(r"(?<![a-z])t\d\d(?=_)", name)
    return found[0] if found else None
