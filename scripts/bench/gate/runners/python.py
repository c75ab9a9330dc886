"""unittest and pytest."""

from __future__ import annotations

import sys
from pathlib import Path

from blueprint import Project, Test

from runners.common import LOG_VARIABLE, Files, Runner, indented, paragraphs, result_of

PYTEST = "pytest==8.3.5"
IMPORTS = ("import shop", "from tests.support import fill, noise, note, read, record, roll, stop")
SUPPORT = """\
import datetime
import os
import pathlib
import random
import uuid

memory = {}


def record(test, outcome):
    if "LOG_VARIABLE" in os.environ:
        with open(os.environ["LOG_VARIABLE"], "a") as log:
            log.write(f"{test} {outcome}\\n")


def note(test, step, got, wanted):
    if got != wanted:
        record(test, f"failed at {step} with {got}")


def stop(test, when, status):
    if when:
        record(test, "stopped")
        os._exit(status)


def roll(test, percent):
    record(test, f"flakes {percent}" if percent else "passed")
    return int(random.randrange(100) < percent)


def path(place, key):
    return (pathlib.Path.home() if place == "home" else pathlib.Path()) / f"{key}.state"


def read(place, key):
    if place == "memory":
        return memory.get(key, 0)
    return int(path(place, key).read_text()) if path(place, key).exists() else 0


def fill(place, key, value):
    if place == "memory":
        memory.setdefault(key, value)
    elif not path(place, key).exists():
        path(place, key).write_text(str(value))


def noise(kind):
    time = datetime.datetime.now().isoformat()
    return {"none": "wrong total", "time": f"at {time}", "random": f"order {uuid.uuid4()}"}[kind]
""".replace("LOG_VARIABLE", LOG_VARIABLE)


class _Python(Runner):
    comment = "#"
    application_path = "shop.py"
    test_path = "tests/test_{}.py"
    call = "shop.{}()"
    assignment = "got = {}"

    parameters: str
    skip: str
    skip_if: str

    def fixed_files(self) -> Files:
        return {"tests/__init__.py": "", "tests/support.py": SUPPORT, ".gitignore": "__pycache__\n"}

    def application(self, project: Project) -> str:
        functions = [
            [*self.comment_on(it), f"def {name}():", f"    return {result_of(it, project)}"]
            for name, it in project.functions.items()
        ]
        return paragraphs([f"{project.constant} = 0"], *functions, [f"FLOOR = {project.constant}"])

    def test(self, test: Test) -> list[str]:
        lines = [f"def test_{test.name}({self.parameters}):", *indented(self.body(test))]
        if test.is_marked_skipped:
            return [f'@{self.skip}(reason="later")', *lines]
        if not test.switch:
            return lines
        switch = self.call.format(test.switch.function)
        if test.switch.effect == "skip":
            return [f'@{self.skip_if}({switch} != 0, reason="unsupported")', *lines]
        return [f"if {switch} == 0:", *indented(lines)]


class Unittest(_Python):
    name = "unittest"
    command = (sys.executable, "-m", "unittest")
    assertion = "self.assertEqual(got, {wanted}, {noise})"
    parameters = "self"
    skip = "unittest.skip"
    skip_if = "unittest.skipIf"

    def test_file(self, tests: list[list[str]]) -> str:
        heading = ["class Shop(unittest.TestCase):"]
        return paragraphs(["import unittest"], IMPORTS, heading, *map(indented, tests))


class Pytest(_Python):
    name = "pytest"
    command = (sys.executable, "-m", "pytest")
    install = ((sys.executable, "-m", "pip", "install", "--upgrade", "--target", ".", PYTEST),)
    assertion = "assert got == {wanted}, {noise}"
    parameters = ""
    skip = "pytest.mark.skip"
    skip_if = "pytest.mark.skipif"

    def oracle_environment(self, tools: Path) -> dict[str, str]:
        return {"PYTHONPATH": str(tools)}

    def fixed_files(self) -> Files:
        # Without pytest.ini, pytest would look for settings above the clone.
        own = {"requirements-test.txt": f"{PYTEST}\n", "pytest.ini": "[pytest]\n"}
        return super().fixed_files() | own

    def test_file(self, tests: list[list[str]]) -> str:
        return paragraphs(["import pytest"], IMPORTS, *tests)
