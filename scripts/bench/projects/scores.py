"""Prints each project's result, and each half's share."""

from __future__ import annotations

from collections.abc import Sequence

from comparison import Comparison
from records import HALVES, Project, Run

EXAMPLES = 3


def print_project(project: Project, reference: Run, result: Comparison) -> None:
    verdict = "proper" if result.is_proper else "MISS"
    extra = f", and {len(result.extra)} more in the sandbox" if result.extra else ""
    title = f"{project.ecosystem} {project.name} {project.version}"
    print(f"{verdict:6}  {title}: {len(reference.tests)} tests{extra}", flush=True)
    if result.is_proper:
        return
    print(f"        own command: {reference.command}")
    changes = [f"{a.name} ({a.outcome} outside, {b.outcome} inside)" for a, b in result.changed]
    print_cause("problems", result.problems)
    print_cause("missing", [test.name for test in result.missing])
    print_cause("different outcomes", changes)
    print_cause("extra and failing", [test.name for test in result.failing_extra])


def print_cause(title: str, entries: Sequence[str]) -> None:
    if entries:
        examples = "; ".join(" ".join(entry.split())[:200] for entry in entries[:EXAMPLES])
        print(f"        {title} ({len(entries)}): {examples}", flush=True)


def print_shares(results: dict[Project, Comparison]) -> None:
    print("\n| Half | Run properly | The same, with no extra test |\n|---|---|---|")
    for half in HALVES:
        of_half = [result for project, result in results.items() if project.half == half]
        proper = [result for result in of_half if result.is_proper]
        exact = [result for result in proper if not result.extra]
        if of_half:
            shares = (share(len(part), len(of_half)) for part in (proper, exact))
            print(f"| {half} | {' | '.join(shares)} |")


def share(count: int, total: int) -> str:
    return f"{count / total:.0%} ({count}/{total})"
