"""Holds the tool's answer, and the generator's intention, against the oracle."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from blueprint import test_id_in
from oracle import Oracle
from repository import Hunk
from scenario import Scenario

Json = dict[str, Any]
GATE_PASSED, GATE_FAILED, INCONCLUSIVE = 0, 1, 125


class Fault(Enum):
    REGRESSION_PASSED = "regression passed"
    HARMLESS_BLOCKED = "harmless change blocked"
    CULPRIT_NOT_CONFIRMED = "culprit not confirmed"
    WRONG_STATUS = "wrong exit status"
    GENERATOR = "the oracle disagrees with the generator"


@dataclass
class Grade:
    scenario: Scenario
    regressed_tests: list[str]
    #: On the base and with the change, if only a flaky test can decide the gate.
    flake_rates: tuple[int, int] | None = None
    status: int | None = None
    culprits: int = 0
    #: Chance can mislead any search for the cause of a flake, so this is counted and is no fault.
    misblames_a_flake: bool = False
    faults: list[tuple[Fault, str]] = field(default_factory=list)


def grade_generator(scenario: Scenario, oracle: Oracle) -> Grade:
    """A fault here is the benchmark's own, or a toolchain's."""
    grade = Grade(scenario, oracle.regressed_tests(scenario.change.retired_tests))
    rates, flake = (oracle.base.flake_rate(), oracle.change.flake_rate()), scenario.base.flake
    if any(rates) and not grade.regressed_tests:
        grade.flake_rates = rates
    meant_rates = flake.rates if flake and not scenario.change.is_meant_to_regress else None
    failing = {test for test, outcome in oracle.base.entries if outcome.startswith("failed")}
    agreements = {
        "whether it regresses": bool(grade.regressed_tests) == scenario.change.is_meant_to_regress,
        "whether the base is sound": oracle.base_is_inconclusive() == scenario.base.is_inconclusive,
        "which tests fail on the base": failing == set(scenario.base.old_failures),
        "how often a test flakes": grade.flake_rates == meant_rates,
    }
    grade.faults += [(Fault.GENERATOR, on) for on, agree in agreements.items() if not agree]
    return grade


def grade_status(grade: Grade, oracle: Oracle, status: int) -> None:
    grade.status = status
    if grade.regressed_tests:
        right = {GATE_FAILED, INCONCLUSIVE} if oracle.base_is_inconclusive() else {GATE_FAILED}
        fault = Fault.REGRESSION_PASSED if status == GATE_PASSED else Fault.WRONG_STATUS
    elif grade.flake_rates:
        # Chance can give either, so the summary only counts them.
        right, fault = {GATE_PASSED, GATE_FAILED}, Fault.WRONG_STATUS
    else:
        right = {INCONCLUSIVE if oracle.base_is_inconclusive() else GATE_PASSED}
        fault = Fault.WRONG_STATUS if status == GATE_PASSED else Fault.HARMLESS_BLOCKED
    if status not in right:
        wanted = " or ".join(map(str, sorted(right)))
        grade.faults.append((fault, f"exit {status}, not {wanted}"))


def grade_culprits(grade: Grade, oracle: Oracle, hunks: frozenset[Hunk], report: Json) -> None:
    for entry in report.get("classifications", []):
        places = {(it["path"], it["line"]) for it in entry["evidence"]["culprit_hunks"]}
        if not places:
            continue
        grade.culprits += 1
        culprit = frozenset(hunk for hunk in hunks if (hunk.path, hunk.line) in places)
        if places != {(hunk.path, hunk.line) for hunk in culprit}:
            doubt: str | None = "the diff has no such hunk"
        else:
            doubt = _doubt(entry["test"], culprit, oracle, grade.regressed_tests)
        if doubt and oracle.flakes(test_id_in(entry["test"]) or ""):
            grade.misblames_a_flake = True
        elif doubt:
            named = ", ".join(f"{path}:{line}" for path, line in sorted(places))
            grade.faults.append((Fault.CULPRIT_NOT_CONFIRMED, f"{named}: {doubt}"))


def _doubt(name: str, culprit: frozenset[Hunk], oracle: Oracle, regressed: list[str]) -> str | None:
    # A failure of a file or of the whole run names no test, so any regression can bear it out.
    test = test_id_in(name)
    doubts = [oracle.doubt_about(witness, culprit) for witness in ([test] if test else regressed)]
    if not doubts:
        return f"{name} is blamed on it, but nothing regressed"
    return doubts[0] if all(doubts) else None
