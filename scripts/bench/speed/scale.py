"""What ten times the tests, failures or files cost, in time and in our own peak memory."""

from __future__ import annotations

import itertools
import json
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import staging
from machine import NAMESPACE, Machine, row

TARGET = 12
EDITS = itertools.count()


@dataclass(frozen=True)
class Shape:
    """What `value()` returns on each side. The tests pass where that is 0."""

    name: str
    base: int
    change: int


SHAPES = (
    Shape("passing tests", 0, 0),
    Shape("new failures", 0, 1),
    Shape("failures that the base has too", 1, 1),
)


def project(machine: Machine, shape: Shape, tests: int) -> Path:
    """All the tests are in one file."""
    path = machine.work / f"scale-{shape.base}-{shape.change}-{tests}"
    shutil.rmtree(path, ignore_errors=True)
    path.mkdir()
    cases = (
        f"    def test_{n}(self):\n        self.assertEqual(value() + {n}, {n})\n\n"
        for n in range(tests)
    )
    header = "import unittest\n\nfrom subject import value\n\n\nclass Many(unittest.TestCase):\n"
    (path / "test_many.py").write_text(header + "".join(cases))
    (path / "subject.py").write_text(f"def value():\n    return {shape.base}\n")
    machine.sh(path, "git init -q; git add -A; git commit -qm base")
    machine.run(path, "git", "update-ref", "refs/remotes/origin/main", "HEAD")
    return path


def peak_kib(machine: Machine, path: Path, *args: str) -> tuple[int, str]:
    """Of the tool's own process, and its output. `getrusage` would count the guest's too."""
    with tempfile.TemporaryFile("w+") as output:
        child = subprocess.Popen(
            [machine.tool, args[0], *NAMESPACE, *args[1:]],
            cwd=path,
            env=machine.env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.DEVNULL,
        )
        peak = 0
        while child.poll() is None:
            lines = Path(f"/proc/{child.pid}/status").read_text().splitlines()
            peak = max(
                [peak, *(int(line.split()[1]) for line in lines if line.startswith("VmHWM"))]
            )
            time.sleep(0.005)
        output.seek(0)
        return peak, output.read()


def memory_row(work: str, beside: str, large_kib: int, small_kib: int) -> None:
    ratio = large_kib / small_kib
    verdict = "met" if ratio <= TARGET else "**missed**"
    sizes = f"{large_kib / 1024:.0f} MB | {small_kib / 1024:.0f} MB"
    cells = f"{sizes} | {ratio:.2f}x | {TARGET}x, {verdict}"
    print(f"| peak memory, {work} | {beside} | {cells} |", flush=True)


def reports(machine: Machine, shape: Shape, small: int = 2_000) -> None:
    large = 10 * small
    paths = {tests: project(machine, shape, tests) for tests in (small, large)}
    peaks = dict.fromkeys(paths, 0)

    def edit() -> None:
        """A fresh change each round, so that no trial of it is remembered."""
        for path in paths.values():
            (path / "subject.py").write_text(
                f"def value():\n    return {shape.change}  # {next(EDITS)}\n"
            )
            machine.run(path, "git", "add", "subject.py")

    def observe(tests: int) -> None:
        peak, report = peak_kib(machine, paths[tests], "observe", "--all", "--json-only")
        if json.loads(report)["tests"]["failed" if shape.change else "passed"] != tests:
            raise SystemExit(f"{paths[tests]}: the report does not count {tests} {shape.name}")
        peaks[tests] = max(peaks[tests], peak)

    pair = machine.pair(lambda: observe(large), lambda: observe(small), scale=0, before=edit)
    row(f"{large:,} {shape.name}", f"{small:,}", pair, TARGET)
    memory_row(f"{large:,} {shape.name}", f"{small:,}", peaks[large], peaks[small])


def growth(machine: Machine) -> None:
    for shape in SHAPES:
        reports(machine, shape)
    huge, large = (
        peak_kib(machine, staging.repository(machine, files), "exec", "--", "true")[0]
        for files in (200_000, 20_000)
    )
    memory_row("200,000 files", "20,000 files", huge, large)
