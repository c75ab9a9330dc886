"""Draws the change: some harmless edits, and half of the time a regression or two among them."""

from __future__ import annotations

from copy import deepcopy
from dataclasses import dataclass, field
from random import Random

from blueprint import Check, Function, Product, Project, Test
from features import FILES, Base, Regression


@dataclass
class Change:
    project: Project
    descriptions: list[str] = field(default_factory=list)
    #: The tests that the diff deletes or marks as skipped.
    retired_tests: set[str] = field(default_factory=set)
    is_meant_to_regress: bool = False


def draw_change(base: Base, random: Random) -> Change:
    editor = _Editor(base, random)
    if random.random() < 0.5:
        for regression in _draw_regressions(base, random):
            editor.regress(regression)
    editor.set_flake_rate()
    edits = [
        *(editor.edit_readme, editor.add_comment, editor.add_unused_function),
        *(editor.rename_constant, editor.rename_constant, editor.shift_old_failures),
    ]
    # Edits of tests could change how far such a base gets, or give it its first pass.
    if not base.is_inconclusive:
        edits += [editor.delete_test, editor.mark_test, editor.rename_test, editor.move_test]
        edits += [editor.move_file, editor.add_test, editor.fix_old_failure]
        edits += [editor.shift_old_failures]
    for edit in dict.fromkeys(random.sample(edits, random.randint(1, 4))):
        edit()
    if editor.change.project == base.project:
        editor.edit_readme()
    return editor.change


def _draw_regressions(base: Base, random: Random) -> list[Regression]:
    weights = [regression.weight for regression in base.possible_regressions]
    first, second = random.choices(base.possible_regressions, weights, k=2)
    # A stop comes alone: the oracle cannot tell a test that it cut off from a skipped one.
    go_together = first.victim != second.victim and not (
        first.stops_the_run or second.stops_the_run
    )
    return [first, second] if go_together and random.random() < 0.3 else [first]


class _Editor:
    """Each public method makes one edit, if the base has something to make it to."""

    def __init__(self, base: Base, random: Random) -> None:
        self.base = base
        self.random = random
        self.project = deepcopy(base.project)
        self.change = Change(self.project)
        self.victims: set[str] = set()

    def regress(self, regression: Regression) -> None:
        self._set_values(regression.new_values)
        self.victims.add(regression.victim)
        self.change.is_meant_to_regress = True
        self._describe(f"REGRESSION {regression.description}")

    def set_flake_rate(self) -> None:
        flake = self.base.flake
        if flake and flake.rates[0] != flake.rates[1]:
            self._set_values({flake.function: flake.rates[1]})
            self._describe(f"makes {flake.test} fail in {flake.rates[1]}% of runs")

    def edit_readme(self) -> None:
        self.project.readme += "\nOpen on weekdays.\n"
        self._describe("edits the README")

    def add_comment(self) -> None:
        self.random.choice(list(self.project.functions.values())).comment = "In the smallest unit."
        self._describe("adds a comment")

    def add_unused_function(self) -> None:
        functions = list(self.project.functions.items())
        functions.insert(self.random.randint(0, len(functions)), ("unused", Function(1)))
        self.project.functions = dict(functions)
        self._describe("adds an unused function")

    def rename_constant(self) -> None:
        self.project.constant = "STARTING_POINT"
        self._describe("renames a constant")

    def shift_old_failures(self) -> None:
        for test in self.project.tests():
            if test.id in self.base.old_failures:
                # An assertion takes three lines, so three puts one where the next one was.
                test.comments_above = self.random.choice((1, 2, 3, 3, 7))
                self._describe(f"inserts {test.comments_above} lines above {test.id}")

    def delete_test(self) -> None:
        if test := self._retire():
            self._take_out(test)
            self._describe(f"deletes {test.id}")

    def mark_test(self) -> None:
        if test := self._retire():
            test.is_marked_skipped = True
            self._describe(f"marks {test.id} as skipped")

    def rename_test(self) -> None:
        """Never an old failure, which under a new name is a new failure to the gate."""
        if test := self._pick(self.base.loose_tests):
            test.title = "works_as_documented"
            self._describe(f"renames {test.id}")

    def move_test(self) -> None:
        if test := self._pick(self.base.loose_tests):
            source = self.project.file_of(test.id)
            target = self.random.choice([stem for stem in FILES if stem != source])
            self._take_out(test)
            self.project.test_files.setdefault(target, []).append(test)
            self._describe(f"moves {test.id} to {target}")

    def move_file(self) -> None:
        files = self.project.test_files
        source, target = self.random.choice(list(files)), self.random.choice(("basket", "till"))
        files[target] = files.pop(source)
        self._describe(f"moves the file {source} to {target}")

    def add_test(self) -> None:
        self.project.functions["postage"] = Function(6)
        tests = self.random.choice(list(self.project.test_files.values()))
        tests.append(Test("t99", "is_posted", [Check(Product(("postage",)), 6)]))
        self._describe("adds a passing test")

    def fix_old_failure(self) -> None:
        if test := self._pick([id for id in self.base.old_failures if id not in self.victims]):
            self._set_values(self.base.old_failures[test.id])
            self._describe(f"fixes {test.id}")

    def _retire(self) -> Test | None:
        candidates = [*self.base.loose_tests, *self.base.old_failures]
        test = self._pick([id for id in candidates if id not in self.victims])
        if test:
            self.change.retired_tests.add(test.id)
        return test

    def _pick(self, ids: list[str]) -> Test | None:
        remaining = [id for id in ids if id not in self.change.retired_tests]
        return self.project.test(self.random.choice(remaining)) if remaining else None

    def _take_out(self, test: Test) -> None:
        stem = self.project.file_of(test.id)
        self.project.test_files[stem].remove(test)
        if not self.project.test_files[stem]:
            del self.project.test_files[stem]

    def _set_values(self, values: dict[str, int]) -> None:
        for name, value in values.items():
            self.project.functions[name].value = value

    def _describe(self, description: str) -> None:
        self.change.descriptions.append(description)
