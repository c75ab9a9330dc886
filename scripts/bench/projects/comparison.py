"""Pairs the tests of two runs one to one, though their reports spell names differently."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from records import UNNAMED, Run, Test

Words = tuple[str, ...]
Keys = Callable[[str], list[Words]]

FILE_EXTENSION = re.compile(r"\.(py|rs|rb|[cm]?[jt]sx?)\b")
# The tool numbers a name that it has seen before.
REPEAT_NUMBER = re.compile(r"( #\d+)+$")
# The tool clips a very long name, which is then known by this many characters.
OPENING = 100
ADDRESS = re.compile(r"\b0x[0-9a-f]{8,}\b")
# A parameter that is an absolute path starts differently on each side.
DIRECTORY_IN_PARAMETER = re.compile(r"\[(/[\w.-]+)+/")


@dataclass(frozen=True)
class Comparison:
    missing: list[Test]
    changed: list[tuple[Test, Test]]
    extra: list[Test]
    problems: list[str]

    @property
    def failing_extra(self) -> list[Test]:
        return [test for test in self.extra if test.outcome == "failed"]

    @property
    def is_proper(self) -> bool:
        return not (self.missing or self.changed or self.failing_extra or self.problems)


def compare(reference: Run, ours: Run) -> Comparison:
    missing, extra = reference.tests, ours.tests
    pairs: list[tuple[Test, Test]] = []
    for keys in FROM_STRICT_TO_LOOSE:
        for by_outcome in (True, False):
            paired, missing, extra = pair(missing, extra, *keys, by_outcome)
            pairs += paired
    changed = [(theirs, our) for theirs, our in pairs if theirs.outcome != our.outcome]
    return Comparison(missing, changed, extra, ours.problems)


def chunks(name: str) -> list[Words]:
    return [tuple(REPEAT_NUMBER.sub("", name).split())]


def words(name: str) -> list[Words]:
    plain = ADDRESS.sub("", FILE_EXTENSION.sub("", REPEAT_NUMBER.sub("", name)))
    plain = DIRECTORY_IN_PARAMETER.sub("[", plain)
    found = tuple(re.findall(r"[^\W_]+", plain))
    return [found] if found else []


def words_without_hashes(name: str) -> list[Words]:
    """Mocha leaves them out of TAP, where they would start a directive."""
    return words(REPEAT_NUMBER.sub("", name).replace("#", ""))


def endings(of: Keys) -> Keys:
    """Either report may put a file, package or class in front of a name."""
    return lambda name: [key[start:] for key in of(name) for start in range(1, len(key))]


def opening(name: str) -> list[Words]:
    return [(name[:OPENING],)] if len(name) > OPENING else []


def openings_if_clipped(name: str) -> list[Words]:
    if not REPEAT_NUMBER.sub("", name).endswith("…"):
        return []
    return [(name[start : start + OPENING],) for start in range(len(name) - OPENING)]


def group_if_unnamed(name: str) -> list[Words]:
    return words(name.removesuffix(UNNAMED)) if name.endswith(UNNAMED) else []


def groups(name: str) -> list[Words]:
    outer = (name[: separator.start()] for separator in re.finditer(" > ", name))
    return [key for group in outer for key in words(group) + endings(words)(group)]


FROM_STRICT_TO_LOOSE: list[tuple[Keys, Keys]] = [
    (chunks, chunks),
    (words, words),
    (chunks, endings(chunks)),
    (words, endings(words)),
    (endings(words), words),
    (words, endings(words_without_hashes)),
    (opening, openings_if_clipped),
    (group_if_unnamed, groups),
]


def pair(
    left: list[Test], right: list[Test], left_keys: Keys, right_keys: Keys, by_outcome: bool
) -> tuple[list[tuple[Test, Test]], list[Test], list[Test]]:
    """The pairs, and what remains of each side."""
    places: dict[tuple[Words, str], list[int]] = defaultdict(list)
    for place, test in enumerate(right):
        for key in right_keys(test.name):
            places[key, test.outcome if by_outcome else ""].append(place)
    free = dict(enumerate(right))
    pairs, unpaired = [], []
    # Long names first, so that a short one cannot take the partner of a name that ends in it.
    for test in sorted(left, key=lambda test: -len(test.name)):
        outcome = test.outcome if by_outcome else ""
        fitting = (place for key in left_keys(test.name) for place in places[key, outcome])
        partner = next((place for place in fitting if place in free), None)
        if partner is None:
            unpaired.append(test)
        else:
            pairs.append((test, free.pop(partner)))
    return pairs, unpaired, list(free.values())
