"""`python -m unittest`, narrowed, and reporting each test as it ends."""

import bisect
import inspect
import os
import re
import sys
import traceback
import unittest
from typing import Any, Dict, Iterator, List, Optional, Set, Tuple

from observe_events import Events, Selection

SELECTION = Selection(os.environ.pop("OBSERVE_CHOSEN", ""), os.environ.pop("OBSERVE_SHARD", ""))
EVENTS = Events()
TESTS: List[Any] = []
BEFORE_FIXTURES: Set[int] = set()
# The id of each with its index, sorted. Made when a fixture first fails.
IDS: List[Tuple[str, int]] = []


def flatten(suite: Any) -> Iterator[Any]:
    if isinstance(suite, unittest.TestSuite):
        for test in suite:
            yield from flatten(test)
    else:
        yield suite


def describe(test: Any) -> Dict[str, Any]:
    if type(test).__module__ == "unittest.loader":  # It stands for a module that did not load.
        module = test._testMethodName
        paths = [os.path.join(top, *module.split(".")) + ".py" for top in sys.path]
        path = next(filter(os.path.exists, paths), "")
        return {"name": module, "file": module, "test": "", "load": True, "path": path}
    case = {"name": test.id(), "file": type(test).__module__, "test": test.id()}
    try:
        code = inspect.unwrap(getattr(type(test), test._testMethodName)).__code__
        if case["file"] != "doctest":
            case.update(path=os.path.abspath(code.co_filename), line=code.co_firstlineno)
    except (AttributeError, ValueError):
        pass
    return case


def narrow(suite: Any) -> Any:
    """Keeps the suites themselves, as a project's own kind may do work around its tests."""
    if isinstance(suite, unittest.TestSuite):
        suite._tests = [test for test in map(narrow, suite._tests) if test is not None]
        return suite
    case = describe(suite)
    # A chosen test's module may fail to load on this side.
    is_needed = case.get("load") and any(
        name.startswith(case["file"] + ".") for name in SELECTION.tests
    )
    return suite if is_needed or SELECTION.has(case["file"], case["test"]) else None


def tests_under(name: str) -> List[Any]:
    if len(IDS) != len(TESTS):
        IDS[:] = sorted((test.id(), index) for index, test in enumerate(TESTS))
    # In ASCII, "/" follows ".".
    start, end = (bisect.bisect_left(IDS, (name + mark, 0)) for mark in "./")
    return [TESTS[index] for index in sorted(index for _, index in IDS[start:end])]


class Result(unittest.TextTestResult):
    case: Optional[Dict[str, Any]] = None
    # Written late, because tearing down its class can still fail it.
    previous: Optional[Dict[str, Any]] = None

    def flush(self) -> None:
        if self.previous:
            EVENTS.write("case", **self.previous)
        self.previous = None

    def startTest(self, test: Any) -> None:
        self.flush()
        self.case = dict(describe(test), status="passed")
        EVENTS.write("start", name=self.case["name"])
        super().startTest(test)

    def stopTest(self, test: Any) -> None:
        if self.case and self.buffer and not SELECTION.is_all:
            # With `--buffer`, a failure's text has what the test printed.
            names = ("_stdout_buffer", "_stderr_buffer") if self.case["status"] == "passed" else ()
            buffers = [getattr(self, name, None) for name in names]
            self.case["printed"] = "".join(it.getvalue() for it in buffers if it and not it.closed)
        super().stopTest(test)
        if self.case and id(test) in BEFORE_FIXTURES:
            EVENTS.write("stop", name=self.case["name"])  # A fixture that hangs is not its fault.
        self.previous, self.case = self.case, None

    def record(self, test: Any, **outcome: Any) -> None:
        fixture = re.match(r"setUp\w+ \((.*)\)$", test.id())
        case = self.case or self.previous
        if fixture and not self.case:
            # Under the names that these tests have where the fixture works.
            for each in tests_under(fixture.group(1)):
                EVENTS.write("case", **describe(each), **outcome)
        elif not case or not self.case and isinstance(test, unittest.TestCase):
            EVENTS.write("case", **describe(test), **outcome)
        elif case["status"] != "failed":
            case.update(outcome)
        elif outcome["status"] == "failed":  # One more subtest, or its clean-up.
            for key in ("message", "output"):
                case[key] += "\n" + outcome.get(key, "")

    def record_error(self, test: Any, error: Any) -> None:
        message = "".join(traceback.format_exception_only(error[0], error[1]))
        if "Failed to import test module" in message:
            message = message.strip().splitlines()[-1]
        output = "{}\n{}".format(test, self._exc_info_to_string(error, test))  # type: ignore
        self.record(test, status="failed", message=message, output=output)

    def addError(self, test: Any, err: Any) -> None:
        super().addError(test, err)
        self.record_error(test, err)

    def addFailure(self, test: Any, err: Any) -> None:
        super().addFailure(test, err)
        self.record_error(test, err)

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        super().addSubTest(test, subtest, err)
        if err:
            self.record_error(subtest, err)

    def addSkip(self, test: Any, reason: str) -> None:
        super().addSkip(test, reason)
        if not hasattr(test, "test_case"):  # A skipped subtest leaves its test running.
            self.record(test, status="skipped")

    def addExpectedFailure(self, test: Any, err: Any) -> None:
        super().addExpectedFailure(test, err)
        self.record(test, status="skipped")

    def addUnexpectedSuccess(self, test: Any) -> None:
        super().addUnexpectedSuccess(test)
        self.record(test, status="failed", message="passed, but is marked as expected to fail")


class Runner(unittest.TextTestRunner):
    resultclass = Result  # type: ignore

    def run(self, test: Any) -> Any:
        self.failfast = False
        suite = narrow(test) or unittest.TestSuite()
        TESTS.extend(flatten(suite))
        pairs = zip(TESTS, TESTS[1:] + [None])
        BEFORE_FIXTURES.update(id(one) for one, other in pairs if type(one) is not type(other))
        for module in SELECTION.whole_files & {type(each).__module__ for each in TESTS}:
            EVENTS.write("case", name=module, file=module, status="passed")
        result: Any = super().run(suite)
        result.flush()
        if not result.shouldStop:
            EVENTS.write("end")
        return result


if __name__ == "__main__":
    program = unittest.main(module=None, testRunner=Runner, exit=False)
    sys.exit(not program.result.wasSuccessful())
