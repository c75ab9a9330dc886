"""A git repository with a base and a change, and the trees that lie between the two."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from commands import output_of
from runners.common import Files

BASE, CHANGE = "main", "change"
HUNK_HEADER = re.compile(r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


@dataclass(frozen=True)
class Hunk:
    path: str
    #: As a report gives it.
    line: int
    #: The lines of each side, from 0. `None` for a file that only one side has.
    splice: tuple[range, range] | None = None


class Repository:
    def __init__(self, path: Path, base: Files, change: Files) -> None:
        self.path, self.base, self.change = path, base, change
        path.mkdir(parents=True)
        _git(path, "init", "--template=", "--initial-branch", BASE)
        self._commit({}, base, "Open the shop")
        _git(path, "checkout", "-b", CHANGE)
        self._commit(base, change, "Tidy")

    def clone(self, branch: str, target: Path) -> None:
        _git(self.path, "clone", "--template=", "--branch", branch, ".", str(target))

    def clone_base_with(self, hunks: Collection[Hunk], target: Path) -> None:
        self.clone(BASE, target)
        files = dict(self.base)
        # From the bottom up, so that the positions of the others hold.
        for hunk in sorted(hunks, key=lambda it: -it.splice[0].start if it.splice else 0):
            if hunk.splice:
                old, new = hunk.splice
                lines = files[hunk.path].splitlines(keepends=True)
                new_lines = self.change[hunk.path].splitlines(keepends=True)
                lines[old.start : old.stop] = new_lines[new.start : new.stop]
                files[hunk.path] = "".join(lines)
            elif hunk.path in self.change:
                files[hunk.path] = self.change[hunk.path]
            else:
                del files[hunk.path]
        _replace(target, self.base, files)

    def hunks(self) -> frozenset[Hunk]:
        hunks = {Hunk(path, 1) for path in self.base.keys() ^ self.change.keys()}
        for path in self.base.keys() & self.change.keys():
            if self.base[path] == self.change[path]:
                continue
            diff = _git(self.path, "diff", "-U0", BASE, CHANGE, "--", path)
            for old_line, old_count, line, count in HUNK_HEADER.findall(diff):
                splice = _lines(old_line, old_count), _lines(line, count)
                hunks.add(Hunk(path, max(int(line), 1), splice))
        return frozenset(hunks)

    def _commit(self, old: Files, new: Files, message: str) -> None:
        _replace(self.path, old, new)
        _git(self.path, "add", "--all")
        _git(self.path, "commit", "--message", message)


def _lines(first: str, count: str) -> range:
    """In a hunk's header, a count of 1 is left out, and an empty range follows its line."""
    length = int(count or 1)
    start = int(first) - 1 if length else int(first)
    return range(start, start + length)


def _replace(directory: Path, old: Files, new: Files) -> None:
    for path in old.keys() - new.keys():
        (directory / path).unlink()
    for path, text in new.items():
        (directory / path).parent.mkdir(parents=True, exist_ok=True)
        (directory / path).write_text(text)


def _git(directory: Path, *arguments: str) -> str:
    identity = ("-c", "user.name=Shop", "-c", "user.email=shop@example.invalid")
    return output_of(["git", *identity, *arguments], directory, home=Path(os.devnull))
