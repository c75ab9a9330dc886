"""Readers for the report formats that several runners share."""

from __future__ import annotations

import re
from pathlib import Path
from xml.etree import ElementTree

from records import Outcome, Test

TAP_POINT = re.compile(r"( *)(not ok|ok)\b *\d* *(?:- )?(.*?)(?: *# *((?i:skip|todo|time=)).*)?")
BRACED_SUBTESTS = re.compile(r"(?m)^((?:not )?ok .*?)(?: |\n(?:  .*\n|\n)*)\{\n((?:.*\n)*?)\}$")
TAP_TOTALS = re.compile(r"# (tests|pass|fail|ok|skip|todo)\b *\d*")


def junit(path: Path, with_class: bool) -> list[Test]:
    tests = []
    for case in ElementTree.parse(path).iter("testcase") if path.exists() else ():
        inside = {child.tag for child in case}
        outcome: Outcome = "passed"
        if inside & {"failure", "error"}:
            outcome = "failed"
        elif "skipped" in inside or case.get("status") == "disabled":
            outcome = "skipped"
        prefix = f"{case.get('classname', '')} " if with_class else ""
        tests.append(Test(prefix + case.get("name", ""), outcome))
    return tests


def tap(output: str) -> list[Test]:
    """The innermost points, and any parent that failed though none of its subtests did."""
    tests = []
    heading = ""
    previous_indent = 0
    has_failed_at: dict[int, bool] = {}
    for line in parents_last(output).splitlines():
        if line.lstrip().startswith("# Subtest: "):
            heading = ""
        elif line.startswith("# ") and not TAP_TOTALS.fullmatch(line):
            # tape names a test in a comment, and its points only after the kind of assertion.
            heading = line[2:]
        elif point := TAP_POINT.fullmatch(line):
            indent, failed = len(point[1]), point[2] == "not ok"
            outcome: Outcome = "failed" if failed else "passed"
            if point[4] and point[4] != "time=":
                outcome = "skipped"
            inner = [has_failed_at.pop(deeper) for deeper in list(has_failed_at) if deeper > indent]
            if indent >= previous_indent or (failed and not any(inner)):
                tests.append(Test(f"{'' if indent else heading} {point[3]}".strip(), outcome))
            has_failed_at[indent] = has_failed_at.get(indent, False) or failed
            previous_indent = indent
    return tests


def parents_last(output: str) -> str:
    """node-tap prints a file's point first, and then its subtests in braces."""
    return BRACED_SUBTESTS.sub(r"\2\1", output)
