"""What all runners share: the shape of a test's body, and of the tree.

Each language has support code with these functions. `record` appends a line to the file that
ORACLE_LOG names, if it is set.

    record(id, outcome)
    note(id, step, got, wanted)   records "failed at STEP with GOT" if the two differ
    stop(id, when, status)        records "stopped" and exits, unless `when` is 0
    roll(id, percent)             records "flakes PERCENT", or "passed" for 0; is 1 that often
    read(place, key), fill(place, key, value)
    noise(kind)
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import ClassVar

from blueprint import Check, Fill, Function, Noise, Product, Project, Roll, Test

LOG_VARIABLE = "ORACLE_LOG"

#: Text by path.
Files = dict[str, str]


class Runner(ABC):
    name: ClassVar[str]
    #: Runs every test without the tool.
    command: ClassVar[tuple[str, ...]]
    #: Puts the runner itself under the current directory, for the oracle.
    install: ClassVar[tuple[tuple[str, ...], ...]] = ()

    comment: ClassVar[str]
    application_path: ClassVar[str]
    #: These are formats.
    test_path: ClassVar[str]
    call: ClassVar[str]
    assignment: ClassVar[str]
    assertion: ClassVar[str]
    statement: ClassVar[str] = "{}"

    def files(self, project: Project) -> Files:
        files = {"README.md": project.readme, self.application_path: self.application(project)}
        for stem, tests in project.test_files.items():
            blocks = [self._comments_above(test) + self.test(test) for test in tests]
            files[self.test_path.format(stem)] = self.test_file(blocks)
        return files | self.fixed_files()

    def oracle_environment(self, tools: Path) -> dict[str, str]:
        return {}

    @abstractmethod
    def fixed_files(self) -> Files: ...

    @abstractmethod
    def application(self, project: Project) -> str: ...

    @abstractmethod
    def test(self, test: Test) -> list[str]: ...

    @abstractmethod
    def test_file(self, tests: list[list[str]]) -> str: ...

    def support(self, function: str, *arguments: str) -> str:
        return f"{function}({', '.join(arguments)})"

    def body(self, test: Test) -> list[str]:
        """Two assertions can read alike, down to their source: only their lines differ."""
        test_id, lines = quoted(test.id), []
        for number, step in enumerate(test.steps, 1):
            if isinstance(step, Check):
                lines += [
                    self.assignment.format(self._observed(step)),
                    self.support("note", test_id, str(number), "got", str(step.wanted)),
                    self._assertion(step.wanted, step.noise),
                ]
            elif isinstance(step, Fill):
                slot = quoted(step.slot.place), quoted(step.slot.key)
                lines.append(self.support("fill", *slot, self.call.format(step.function)))
            elif isinstance(step, Roll):
                rolled = self.support("roll", test_id, self.call.format(step.function))
                lines += [self.assignment.format(rolled), self._assertion(0, "none")]
            else:
                when = self.call.format(step.function)
                lines.append(self.support("stop", test_id, when, str(step.status)))
        if not isinstance(test.steps[-1], Roll):
            lines.append(self.support("record", test_id, quoted("passed")))
        return [self.statement.format(line) for line in lines]

    def comment_on(self, function: Function) -> list[str]:
        return [f"{self.comment} {function.comment}"] if function.comment else []

    def _assertion(self, wanted: int, noise: Noise) -> str:
        return self.assertion.format(wanted=wanted, noise=self.support("noise", quoted(noise)))

    def _observed(self, check: Check) -> str:
        if isinstance(check.got, Product):
            return " * ".join(self.call.format(function) for function in check.got.functions)
        return self.support("read", quoted(check.got.place), quoted(check.got.key))

    def _comments_above(self, test: Test) -> list[str]:
        return [f"{self.comment} Remark {number}." for number in range(test.comments_above)]


def result_of(function: Function, project: Project) -> str:
    return (
        f"{project.constant} + {function.value}" if function.adds_constant else f"{function.value}"
    )


def quoted(word: str) -> str:
    return f'"{word}"'


def indented(lines: Iterable[str], by: str = "    ") -> list[str]:
    return [by + line for line in lines]


def paragraphs(*blocks: Iterable[str]) -> str:
    return "\n\n".join("\n".join(block) for block in blocks) + "\n"
