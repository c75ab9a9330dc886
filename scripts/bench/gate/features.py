"""Draws the base: a mix of kinds of test, each with the ways in which a change can break it."""

from __future__ import annotations

from dataclasses import dataclass, field
from random import Random
from typing import get_args

from blueprint import (
    Check,
    Fill,
    Function,
    Noise,
    Place,
    Product,
    Project,
    Roll,
    Slot,
    Step,
    Stop,
    Switch,
    Test,
)

FILES = ("cart", "orders", "stock")
NOUNS = ("price", "tax", "weight", "fee", "margin", "rate", "volume", "refund")
TITLES = ("adds_up", "rounds", "is_listed", "is_charged", "is_kept", "matches")
FAILING_STATUSES = (1, 3)
#: How likely a regression is to be drawn. Those that a gate most easily misses come up most.
OBVIOUS, USUAL, SUBTLE = 1, 4, 16
#: How often a flaky test fails on the base and with the change, in percent.
FLAKE_RATES = ((10, 10), (30, 30), (70, 70), (0, 30), (0, 70), (30, 100))


@dataclass(frozen=True)
class Regression:
    description: str
    victim: str
    new_values: dict[str, int]
    weight: int = USUAL
    stops_the_run: bool = False


@dataclass(frozen=True)
class Flake:
    test: str
    #: Returns the rate.
    function: str
    rates: tuple[int, int]


@dataclass
class Base:
    project: Project = field(default_factory=Project)
    descriptions: list[str] = field(default_factory=list)
    possible_regressions: list[Regression] = field(default_factory=list)
    #: Passing tests that no other test needs, so a change can move or remove them.
    loose_tests: list[str] = field(default_factory=list)
    #: Each with the values that would make it pass.
    old_failures: dict[str, dict[str, int]] = field(default_factory=dict)
    flake: Flake | None = None
    is_inconclusive: bool = False


def draw_base(random: Random) -> Base:
    builder = _Builder(random)
    files = FILES[: random.randint(1, len(FILES))]
    kind = random.choices(("usual", "stops early", "nothing passes"), (88, 8, 4))[0]
    if kind == "nothing passes":
        features = [builder.old_failure, builder.old_failure_in_the_same_words]
    else:
        features = [builder.anchor, builder.passing, builder.passing]
        extras = (
            *(builder.two_assertions, builder.two_causes, builder.old_failure, builder.old_failure),
            *(builder.old_failure_in_the_same_words, builder.needs_another, builder.spoilable),
            *(builder.spoiled, builder.caches, builder.needs_a_fresh_start, builder.can_stop),
            *(builder.switched, builder.switched),
        )
        features += random.sample(extras, random.randint(2, 5))
    if kind == "usual" and random.random() < 0.25:
        features.append(builder.flaky)
    random.shuffle(features)
    for feature in features:
        # Tests that depend on each other share a file: some runners give each file a process.
        builder.file = random.choice(files)
        feature()
    if kind == "stops early":
        builder.file = files[-1]
        builder.stops()
    base = builder.base
    base.is_inconclusive = kind != "usual"
    if random.random() < 0.5:
        random.choice(list(base.project.functions.values())).adds_constant = True
    return base


class _Builder:
    """Each public method adds one feature."""

    def __init__(self, random: Random) -> None:
        self.random = random
        self.base = Base()
        self.file = FILES[0]

    def anchor(self) -> None:
        """No change touches it, so that deleting tests never leaves a run with no pass."""
        self._test("", self._passing_check()[1])

    def passing(self) -> None:
        function, check = self._passing_check()
        test = self._test("", check)
        self.base.loose_tests.append(test.id)
        new_values = {function: self._other_than(check.wanted)}
        self._regression(test, "gets another value", new_values, OBVIOUS)

    def two_assertions(self) -> None:
        (first, first_check), (second, second_check) = self._passing_check(), self._passing_check()
        test = self._test("has two assertions", first_check, second_check)
        breaks_second = {second: self._other_than(second_check.wanted)}
        breaks_both = {first: self._other_than(first_check.wanted)} | breaks_second
        self._regression(test, "fails at its second assertion", breaks_second)
        self._regression(test, "has both assertions broken", breaks_both)

    def two_causes(self) -> None:
        left, right = self._function(3), self._function(4)
        test = self._test("multiplies two values", Check(Product((left, right)), 12))
        self._regression(test, "is broken by either of two edits", {left: 0, right: 0}, SUBTLE)
        self._regression(test, "gets its value from two edits", {left: 5, right: 7})

    def old_failure(self) -> None:
        wanted = self._value()
        got = self._other_than(wanted)
        function, noise = self._function(got), self._noise()
        check = Check(Product((function,)), wanted, noise)
        test = self._test(f"fails (noise: {noise})", check)
        self.base.old_failures[test.id] = {function: wanted}
        self._regression(test, "fails with another value", {function: self._other_than(got)})

    def old_failure_in_the_same_words(self) -> None:
        wanted = self._value()
        got, noise = self._other_than(wanted), self._noise()
        first, second = self._function(wanted), self._function(got)
        checks = [Check(Product((function,)), wanted, noise) for function in (first, second)]
        test = self._test(f"fails at the second of two like assertions (noise: {noise})", *checks)
        self.base.old_failures[test.id] = {second: wanted}
        self._regression(test, "fails earlier, in the same words", {first: got}, SUBTLE)

    def needs_another(self) -> None:
        value, slot = self._value(), self._slot()
        function = self._function(value)
        writer = self._test("", Fill(slot, function))
        test = self._test(f"needs {writer.id} ({slot.place})", Check(slot, value))
        self._regression(test, "is left another value", {function: self._other_than(value)})
        self._regression(test, "is left nothing", {function: 0})

    def spoilable(self) -> None:
        function, slot = self._function(0), self._slot()
        writer = self._test("", Fill(slot, function))
        test = self._test(f"can be spoiled by {writer.id} ({slot.place})", Check(slot, 0))
        self._regression(test, "is spoiled", {function: self._value()})

    def spoiled(self) -> None:
        value, slot = self._value(), self._slot()
        function = self._function(value)
        writer = self._test("", Fill(slot, function))
        test = self._test(f"fails, spoiled by {writer.id} ({slot.place})", Check(slot, 0))
        self.base.old_failures[test.id] = {function: 0}
        self._regression(test, "is spoiled by another value", {function: self._other_than(value)})

    def caches(self) -> None:
        value, slot = self._value(), self._slot(("home", "home", "tree"))
        function = self._function(value)
        test = self._test(f"caches ({slot.place})", Fill(slot, function), Check(slot, value))
        self._regression(test, "caches another value", {function: self._other_than(value)})

    def needs_a_fresh_start(self) -> None:
        slot = self._slot(("home", "home", "tree"))
        fill = Fill(slot, self._function(self._value()))
        self._test(f"passes only once ({slot.place})", Check(slot, 0), fill)

    def can_stop(self) -> None:
        stop = Stop(self._function(0), self.random.choice((0, 0, *FAILING_STATUSES)))
        test = self._test("can stop the run", stop)
        description = f"exits with {stop.status}"
        self._regression(test, description, {stop.function: 1}, SUBTLE, stops_the_run=True)

    def stops(self) -> None:
        """Comes last, so that it hides no other feature."""
        stop = Stop(self._function(1), self.random.choice(FAILING_STATUSES))
        self._test(f"exits with {stop.status}", stop)
        self.anchor()

    def flaky(self) -> None:
        rates = self.random.choice(FLAKE_RATES)
        (function, check), roll = self._passing_check(), Roll(self._function(rates[0]))
        test = self._test(f"fails in {rates[0]}% of runs", check, roll)
        self.base.flake = Flake(test.id, roll.function, rates)
        self._regression(test, "fails before it can flake", {function: check.wanted + 1})

    def switched(self) -> None:
        switch = Switch(self._function(0), self.random.choice(("vanish", "skip")))
        test = self._test(f"can {switch.effect}", self._passing_check()[1])
        test.switch = switch
        self._regression(test, f"is made to {switch.effect}", {switch.function: 1}, SUBTLE)

    def _test(self, description: str, *steps: Step) -> Test:
        project = self.base.project
        test = Test(f"t{len(project.tests()):02}", self.random.choice(TITLES), list(steps))
        project.test_files.setdefault(self.file, []).append(test)
        if description:
            self.base.descriptions.append(f"{test.id} {description}")
        return test

    def _regression(
        self,
        test: Test,
        description: str,
        new_values: dict[str, int],
        weight: int = USUAL,
        stops_the_run: bool = False,
    ) -> None:
        regression = Regression(
            f"{test.id} {description}", test.id, new_values, weight, stops_the_run
        )
        self.base.possible_regressions.append(regression)

    def _function(self, value: int) -> str:
        functions = self.base.project.functions
        name = f"{self.random.choice(NOUNS)}_{len(functions)}"
        functions[name] = Function(value)
        return name

    def _passing_check(self) -> tuple[str, Check]:
        value = self._value()
        function = self._function(value)
        return function, Check(Product((function,)), value)

    def _slot(self, places: tuple[Place, ...] = get_args(Place)) -> Slot:
        return Slot(self.random.choice(places), f"slot{len(self.base.project.tests())}")

    def _noise(self) -> Noise:
        noises: tuple[Noise, ...] = get_args(Noise)
        return self.random.choice(noises)

    def _value(self) -> int:
        """Some look like line numbers, and some like process ids or times."""
        return self.random.randint(2, self.random.choice((40, 40, 9_999, 999_999_999)))

    def _other_than(self, value: int) -> int:
        return value + self.random.randint(1, 9)
