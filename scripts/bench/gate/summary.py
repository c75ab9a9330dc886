"""The results, in Markdown."""

from __future__ import annotations

from collections.abc import Sequence

from grading import GATE_FAILED, GATE_PASSED, Fault, Grade
from runners import RUNNERS

COLUMNS = (
    *("Runner", "Cases", "Regressions", "Regressions that passed", "Harmless changes"),
    *("Harmless blocked", "Culprits", "Culprits not confirmed"),
    *("Regressions with no culprit", "Other faults"),
)
FLAKE_COLUMNS = (
    *("Fails on the base", "Fails with the change", "Ideal"),
    *("Cases", "Passed", "Blocked", "Culprits not confirmed"),
)


def table(grades: list[Grade]) -> str:
    rows = []
    for name, runner in RUNNERS.items():
        if own := [grade for grade in grades if grade.scenario.runner is runner]:
            rows.append(_row(name, own))
    rows.append(_row("Total", grades))
    return _markdown(COLUMNS, rows)


def flake_table(grades: list[Grade]) -> str:
    """A new flake that happens to pass its first run passes any gate."""
    rows = []
    for before, after in sorted({grade.flake_rates for grade in grades if grade.flake_rates}):
        own = [grade for grade in grades if grade.flake_rates == (before, after)]
        statuses = [grade.status for grade in own]
        misblamed = sum(grade.misblames_a_flake for grade in own)
        counts = len(own), statuses.count(GATE_PASSED), statuses.count(GATE_FAILED), misblamed
        ideal = "Blocked" if after > before else "Passed"
        rows.append([f"{before}%", f"{after}%", ideal, *map(str, counts)])
    return _markdown(FLAKE_COLUMNS, rows)


def wrong_seed(grade: Grade) -> str:
    scenario = grade.scenario
    faults = "; ".join(f"{fault.value} ({detail})" for fault, detail in grade.faults)
    return f"- Seed {scenario.seed}, {scenario.runner.name}: {faults}. {scenario.description()}"


def _markdown(columns: Sequence[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (columns, ["---"] * len(columns), *rows))


def _row(title: str, grades: list[Grade]) -> list[str]:
    faults = [fault for grade in grades for fault, _ in grade.faults]
    regressions = [grade for grade in grades if grade.regressed_tests]
    counts = (
        len(grades),
        len(regressions),
        faults.count(Fault.REGRESSION_PASSED),
        sum(not grade.regressed_tests and not grade.flake_rates for grade in grades),
        faults.count(Fault.HARMLESS_BLOCKED),
        sum(grade.culprits for grade in grades),
        faults.count(Fault.CULPRIT_NOT_CONFIRMED),
        sum(grade.status == GATE_FAILED and not grade.culprits for grade in regressions),
        faults.count(Fault.WRONG_STATUS) + faults.count(Fault.GENERATOR),
    )
    return [title, *map(str, counts)]
