"""A pytest plugin that narrows the run and reports each test as it ends."""

import os
from typing import Any, Dict, List, Optional, Set

import pytest
from observe_events import Events, Selection


def pytest_addoption(parser: Any) -> None:
    # Options, unlike variables, reach xdist's workers and no pytest that a test starts.
    parser.addoption("--observe-chosen", default="")
    parser.addoption("--observe-shard", default="")


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: Any) -> None:
    option = config.option
    option.maxfail = 0
    option.continue_on_collection_errors = True
    if getattr(option, "randomly_seed", None) == "default":
        option.randomly_seed = 1  # A rerun must keep the order.
    coverage = config.pluginmanager.getplugin("_cov")
    if coverage:
        coverage.options.cov_fail_under = 0
        coverage.options.cov_report.clear()  # A report reads files that no test loaded.
    narrowing = Narrowing(config)
    config.pluginmanager.register(narrowing)
    if not hasattr(config, "workerinput"):
        captures = getattr(option, "capture", "no") != "no"
        config.pluginmanager.register(Reporting(narrowing.root, narrowing.selection, captures))


def file_of(node: str) -> str:
    return node.split("::")[0]


class Narrowing:
    def __init__(self, config: Any) -> None:
        self.root = str(getattr(config, "rootpath", None) or config.rootdir)
        self.selection = Selection(config.option.observe_chosen, config.option.observe_shard)

    def is_unwanted(self, path: str) -> Optional[bool]:
        if self.selection.is_all or not os.path.isfile(path) or path.endswith("__init__.py"):
            return None
        file = os.path.relpath(path, self.root)
        is_in_folder = any(file.startswith(each + "/") for each in self.selection.whole_files)
        return None if file in self.selection.files or is_in_folder else True

    if int(pytest.__version__.split(".")[0]) in range(1, 7):

        def pytest_ignore_collect(self, path: Any) -> Optional[bool]:
            return self.is_unwanted(str(path))

    else:

        def pytest_ignore_collect(self, collection_path: Any) -> Optional[bool]:  # type: ignore
            return self.is_unwanted(str(collection_path))

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: List[Any]) -> None:
        items[:] = [item for item in items if self.selection.has(file_of(item.nodeid), item.nodeid)]


class Reporting:
    def __init__(self, root: str, selection: Selection, captures: bool) -> None:
        self.root, self.selection, self.events = root, selection, Events()
        self.tells_prints = captures and not selection.is_all
        self.open: Dict[str, Dict[str, Any]] = {}
        self.retrying: Set[str] = set()
        self.collected: Set[str] = set()
        self.has_failed = self.is_others_failure = self.was_stopped = False

    def case(self, node: str, status: str) -> Dict[str, Any]:
        path = os.path.join(self.root, file_of(node))
        return {"name": node, "file": file_of(node), "test": node, "status": status, "path": path}

    def pytest_collectreport(self, report: Any) -> None:
        node = report.nodeid or "."
        if node in self.collected:
            return
        case = dict(self.case(node, report.outcome), test="")
        if self.selection.is_all and not self.selection.has(file_of(node), ""):
            self.is_others_failure |= report.failed  # Every shard collects every file.
            return
        if report.failed:
            case.update(describe(report), load=True, printed="")
        elif report.passed and node not in self.selection.whole_files:
            return
        self.collected.add(node)
        self.write(case)

    def write(self, case: Dict[str, Any]) -> None:
        self.has_failed |= case["status"] == "failed"
        self.events.write("case", **case)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.retrying.discard(nodeid)
        self.events.write("start", name=nodeid)

    def pytest_runtest_logreport(self, report: Any) -> None:
        case = self.open.setdefault(report.nodeid, self.case(report.nodeid, "passed"))
        if report.location and report.location[1] is not None:
            case.update(
                path=os.path.join(self.root, report.location[0]), line=report.location[1] + 1
            )
        if report.outcome == "rerun":
            self.retrying.add(report.nodeid)
            case.update(describe(report), status="flaky")
        elif report.failed and case["status"] != "failed":
            case.update(describe(report), status="failed")
        elif report.failed:  # One more subtest, or its clean-up.
            for key, text in describe(report).items():
                case[key] += "\n" + text
        elif report.skipped and case["status"] == "passed" and not hasattr(report, "context"):
            case["status"] = "skipped"
        if self.tells_prints:  # Each report has the sections of those before it.
            case["printed"] = captured(report) if case["status"] == "passed" else ""

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        if nodeid in self.open and nodeid not in self.retrying:
            self.write(self.open.pop(nodeid))

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> None:
        for case in self.open.values():
            if case["status"] == "failed":  # Its worker died.
                self.write(case)
        # Status 5 is for no tests, which the host sees for itself.
        if exitstatus == 5 or exitstatus == 1 and self.is_others_failure and not self.has_failed:
            session.exitstatus = 0
        if exitstatus in (0, 1, 5) and not session.shouldstop and not self.was_stopped:
            self.events.write("end")

    def pytest_keyboard_interrupt(self) -> None:
        self.was_stopped = True  # Also by `pytest.exit`, which can choose any status.


def captured(report: Any) -> str:
    return "".join("\n--- {} ---\n{}".format(*section) for section in report.sections)


def describe(report: Any) -> Dict[str, str]:
    trace = report.longreprtext
    crash = getattr(report.longrepr, "reprcrash", None)
    marked = [line[1:].strip() for line in trace.splitlines() if line.startswith("E ")]
    message = getattr(crash, "message", "") or "\n".join(marked)
    if not message and "\nExpected" in trace:  # A doctest.
        message = trace[trace.index("\nExpected") :].split("\n\n")[0]
    heading = "at teardown\n" if getattr(report, "when", "") == "teardown" else ""
    return {"message": message or trace, "output": heading + trace + captured(report)}
