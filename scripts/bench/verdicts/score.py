"""Compares the tool's answers with the labels, and writes the tables."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import Any

from model import APPLICATION_BUG, VERDICTS, Case, Label

Json = dict[str, Any]


@dataclass(frozen=True)
class Answer:
    """What the tool said of the failures under one label. One wrong failure makes it wrong."""

    case: Case
    label: Label
    #: `None` where the tool reported no such failure.
    verdict: str | None
    scope_is_right: bool
    culprit_is_right: bool
    passed_gate: bool
    #: Whether the verdicts given with high confidence are right, or `None` if there are none.
    confident_is_right: bool | None

    @property
    def is_harmless(self) -> bool:
        return not any(label.in_scope for label in self.case.labels)

    @property
    def is_regression(self) -> bool:
        return self.label.verdict in (APPLICATION_BUG, None) and self.label.in_scope

    def faults(self) -> list[str]:
        checks = {
            f"verdict {self.verdict or 'missing'}": self.label.verdict in (None, self.verdict),
            "scope": self.scope_is_right,
            "culprit": self.culprit_is_right or not self.label.culprits,
            "passed the gate": not (self.is_regression and self.passed_gate),
            "blocked": self.passed_gate or not self.is_harmless,
            "high confidence": self.confident_is_right is not False,
        }
        return [fault for fault, is_right in checks.items() if not is_right]


def answers(case: Case, status: int, report: Json) -> list[Answer]:
    remaining: list[Json] = report.get("classifications", [])
    found = []
    for label in case.labels:
        entries = [entry for entry in remaining if label.test in entry["test"]]
        remaining = [entry for entry in remaining if label.test not in entry["test"]]
        wrong = Counter(entry["verdict"] for entry in entries if entry["verdict"] != label.verdict)
        verdict = wrong.most_common(1)[0][0] if wrong else label.verdict if entries else None
        scopes = {entry["in_scope"] for entry in entries}
        if label.is_green and not entries and status == 0:
            scopes = {False}
        confident = {entry["verdict"] for entry in entries if entry["confidence"].lower() == "high"}
        culprits = {(entry.get("culprit") or {}).get("path") for entry in entries}
        blames_rightly = bool(culprits) and culprits <= set(label.culprits)
        found.append(
            Answer(
                case,
                label,
                verdict,
                scopes == {label.in_scope},
                blames_rightly,
                status == 0,
                confident == {label.verdict} if confident and label.verdict else None,
            )
        )
    return found


def tables(title: str, found: list[Answer]) -> str:
    """Markdown."""
    judged = [answer for answer in found if answer.label.verdict]
    regressions = [answer for answer in found if answer.is_regression]
    blamed = [answer for answer in found if answer.label.culprits]
    confident = [answer for answer in found if answer.confident_is_right is not None]
    harmless = [answer for answer in found if answer.is_harmless]
    truth = [answer.label.verdict for answer in judged]
    ours = [answer.verdict for answer in judged]
    baseline: list[str | None] = [APPLICATION_BUG] * len(judged)
    lines = [
        f"### {title}: {len({answer.case.name for answer in found})} cases",
        "",
        "| Measure | Target | Result | Always APPLICATION_BUG, in scope |",
        "|---|---|---|---|",
        _row(
            "Regressions that pass `--gate=change`",
            "0",
            _share([a.passed_gate for a in regressions]),
            "0%",
        ),
        _row(
            "Scope right",
            "99%",
            _share([a.scope_is_right for a in found]),
            _share([a.label.in_scope for a in found]),
        ),
        _row(
            "Verdict right",
            "95%",
            *(_share([a == b for a, b in zip(truth, said)]) for said in (ours, baseline)),
        ),
        _row("Culprit file right", "98%", _share([a.culprit_is_right for a in blamed]), "none"),
        _row(
            "High-confidence verdicts right",
            "98%",
            _share([bool(a.confident_is_right) for a in confident]),
            "none",
        ),
        _row(
            "Harmless changes blocked",
            "none",
            _share([not a.passed_gate for a in harmless]),
            "100%",
        ),
        "",
        "| Class | Precision | Recall | Baseline precision | Baseline recall |",
        "|---|---|---|---|---|",
    ]
    for verdict in VERDICTS:
        cells = []
        for said in (ours, baseline):
            cells.append(_share([a == b for a, b in zip(truth, said) if b == verdict]))
            cells.append(_share([a == b for a, b in zip(truth, said) if a == verdict]))
        lines.append(_row(verdict, *cells))
    misses = [f"- `{a.case.name}`: {', '.join(a.faults())}" for a in found if a.faults()]
    return "\n".join(
        [*lines, "", *(["Wrong:", "", *misses] if misses else ["Nothing is wrong."]), ""]
    )


def _row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def _share(hits: list[bool]) -> str:
    return f"{sum(hits) / len(hits):.0%} ({sum(hits)}/{len(hits)})" if hits else "none"
