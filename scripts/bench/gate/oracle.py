"""What really happens: the runner alone, in a fresh clone with a fresh HOME.

It reads no runner's output. Each test writes its own outcome to a log, and a flaky test writes its
rate, so one run is enough.
"""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from commands import output_of, run
from repository import BASE, CHANGE, Hunk, Repository
from runners.common import LOG_VARIABLE, Runner

PASSED, STOPPED, FAILED, FLAKES = "passed", "stopped", "failed", "flakes"
NOT_RUN, NOT_BUILT = "did not run", "did not build"


@dataclass(frozen=True)
class Log:
    #: A test's id and its outcome. Half of a move can leave a test in two files.
    entries: list[tuple[str, str]]

    def outcomes_of(self, test: str) -> list[str]:
        absent = NOT_RUN if self.entries else NOT_BUILT
        return [outcome for id, outcome in self.entries if id == test] or [absent]

    def flake_rate(self) -> int:
        """In percent. A project has at most one flaky test."""
        flakes = (outcome for _, outcome in self.entries if outcome.startswith(FLAKES))
        return int(next(flakes, "0").removeprefix(FLAKES))

    def has(self, outcome: str) -> bool:
        return any(outcome == logged for _, logged in self.entries)


def install(runner: Runner, tools: Path) -> None:
    tools.mkdir(parents=True, exist_ok=True)
    for command in runner.install:
        output_of(command, tools, home=tools)


class Oracle:
    def __init__(self, repository: Repository, runner: Runner, tools: Path) -> None:
        self._repository, self._runner, self._tools = repository, runner, tools
        self._subsets: dict[frozenset[Hunk], Log] = {}
        self.base = self._run(partial(repository.clone, BASE))
        self.change = self._run(partial(repository.clone, CHANGE))

    def base_is_inconclusive(self) -> bool:
        return self.base.has(STOPPED) or not self.base.has(PASSED)

    def flakes(self, test: str) -> bool:
        return self.change.outcomes_of(test)[0].startswith(FLAKES)

    def regressed_tests(self, retired: Collection[str]) -> list[str]:
        """Those that are worse in every run. A new rate of flaking does not count."""
        regressed = []
        for test, before in self.base.entries:
            (after,) = self.change.outcomes_of(test)
            stops_passing = before == PASSED and not after.startswith(FLAKES)
            is_worse = after != before and (stops_passing or after.startswith(FAILED))
            if is_worse and test not in retired:
                regressed.append(test)
        return regressed

    def doubt_about(self, test: str, culprit: frozenset[Hunk]) -> str | None:
        """Why these hunks are not what brings about the test's outcome with the change."""
        (failure,) = self.change.outcomes_of(test)
        with_it = self._base_with(culprit).outcomes_of(test)
        if failure not in with_it:
            return f"{test} {failure} with the change, but {with_it[0]} with only the culprit"
        if failure in self._base_with(self._repository.hunks() - culprit).outcomes_of(test):
            return f"{test} {failure} without the culprit too"
        return None

    def _base_with(self, hunks: frozenset[Hunk]) -> Log:
        if hunks not in self._subsets:
            self._subsets[hunks] = self._run(partial(self._repository.clone_base_with, hunks))
        return self._subsets[hunks]

    def _run(self, clone_into: Callable[[Path], None]) -> Log:
        with tempfile.TemporaryDirectory(prefix="gate-oracle-") as scratch:
            clone, home, log = (Path(scratch, name) for name in ("clone", "home", "log"))
            clone_into(clone)
            home.mkdir()
            log.touch()
            variables = self._runner.oracle_environment(self._tools) | {LOG_VARIABLE: str(log)}
            run(self._runner.command, clone, home, variables)
            lines = (line.partition(" ") for line in log.read_text().splitlines())
            return Log([(test, outcome) for test, _, outcome in lines])
