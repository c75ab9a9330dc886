"""Readers for the report formats that several runners share."""

from __future__ import annotations

import re
from pathlib import Path
from xml.etree import ElementTree

from records import Outcome, Test

TAP_POINT = re.compile(r"( *)(not ok|ok)\b *\d* *(?:- )?(.*?)(?: *# *((?i:skip|todo|time=)).*)?")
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
    """The innermost points, each named after the subtest or tape's heading above it."""
    tests = []
    heading = ""
    previous_indent = 0
    previous_failed = False
    for line in output.splitlines():
        if line.lstrip().startswith("# Subtest: "):
            heading = ""
        elif line.startswith("# ") and not TAP_TOTALS.fullmatch(line):
            heading = line[2:]
        elif point := TAP_POINT.fullmatch(line):
            indent, failed = len(point[1]), point[2] == "not ok"
            outcome: Outcome = "failed" if failed else "passed"
            if point[4] and point[4] != "time=":
                outcome = "skipped"
            sums_up_subtests = indent < previous_indent and (previous_failed or not failed)
            if not sums_up_subtests:
                tests.append(Test(f"{'' if indent else heading} {point[3]}".strip(), outcome))
            previous_failed = failed or (previous_failed and indent == previous_indent)
            previous_indent = indent
    return tests
