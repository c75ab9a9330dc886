#!/usr/bin/env python3
"""Times the reading of 100,000 results in each format, beside one result.

    scripts/bench/readers.py [XTASK]

Each figure is the least processor time of three whole runs on the host. The last column compares
the added time with that of Python's own XML parser on the JUnit file.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

MANY = 100_000
ROUNDS = 3
GIT = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]


def junit(count: int) -> Iterator[str]:
    yield "<testsuite>"
    for n in range(count):
        yield f'<testcase classname="shop.Cart{n // 50}" name="adds_item_{n}" time="0.001"/>'
    yield "</testsuite>"


def tap(count: int) -> Iterator[str]:
    yield f"1..{count}"
    yield from (f"ok {n + 1} - cart adds item {n}" for n in range(count))


def libtest(count: int) -> Iterator[str]:
    yield f"running {count} tests"
    yield from (f"test cart::adds_item_{n} ... ok" for n in range(count))
    yield f"test result: ok. {count} passed; 0 failed; 0 ignored; 0 measured"


def events(count: int) -> Iterator[str]:
    for n in range(count):
        name = f"test_cart.py::test_adds_item_{n}"
        yield json.dumps({"event": "start", "name": name})
        case = {"name": name, "test": name, "file": "test_cart.py", "path": "test_cart.py"}
        yield json.dumps({"event": "case", "status": "passed", "line": 3, **case})
    yield json.dumps({"event": "end"})


def go(count: int) -> Iterator[str]:
    compact = json.JSONEncoder(separators=(",", ":")).encode
    for n in range(count):
        test = {"Package": "example.com/shop", "Test": f"TestAddsItem{n}"}
        yield compact({"Action": "run", **test})
        yield compact({"Action": "output", "Output": f"=== RUN   TestAddsItem{n}\n", **test})
        yield compact({"Action": "output", "Output": f"--- PASS: TestAddsItem{n}\n", **test})
        yield compact({"Action": "pass", **test})
    yield compact({"Action": "pass", "Package": "example.com/shop"})


# The suite's settings, and a script in the runner's place that replays the file $data.
FORMATS = {
    junit: ("test = './replay'\njunit = 'out.xml'", "replay", 'cp "$data" out.xml'),
    tap: ("test = './replay'", "replay", 'cat "$data"'),
    libtest: ("test = './cargo test'", "cargo", 'cat "$data"'),
    events: ("test = './mocha'", "mocha", 'cp "$data" "$OBSERVE_REPORTS/1.events"'),
    go: ("test = './go test'", "go", 'cat "$data"'),
}


def measure(command: list[str], repo: Path) -> tuple[float, float, bytes]:
    """Processor seconds, peak megabytes and output."""
    env = {"PATH": os.environ["PATH"], "HOME": str(repo.parent)}
    runs = []
    for _ in range(ROUNDS):
        child = subprocess.Popen(
            command, cwd=repo, env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        output = child.stdout.read() if child.stdout else b""
        usage = os.wait4(child.pid, 0)[2]
        megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        runs.append((usage.ru_utime + usage.ru_stime, megabytes, output))
    return min(runs)


def main(xtask: str, scratch: Path) -> None:
    repo, data = scratch / "repo", scratch / "data"
    (repo / ".cargo").mkdir(parents=True)
    subprocess.run([*GIT, "init", "--quiet"], cwd=repo, check=True)
    reference = 0.0
    print(f"{'format':8} {'added s':>8} {'peak MB':>8} {'ratio':>6}")
    for write, (settings, program, script) in FORMATS.items():
        (repo / ".cargo/observe.toml").write_text(f"[[suite]]\n{settings}\n")
        (repo / program).write_text(f"#!/bin/sh\ndata='{data}'\n{script}\n")
        (repo / program).chmod(0o755)
        subprocess.run([*GIT, "add", "--all"], cwd=repo, check=True)
        subprocess.run([*GIT, "commit", "--quiet", "--message", program], cwd=repo, check=True)
        seconds = {}
        for count in (1, MANY):
            with data.open("w") as file:
                file.writelines(line + "\n" for line in write(count))
            command = [xtask, "observe", "HEAD", "--no-sandbox", "--json-only"]
            seconds[count], megabytes, output = measure(command, repo)
            report = json.loads(output)
            if report["tests"]["passed"] != count or report["classifications"]:
                sys.exit(f"{write.__name__}: the results were not read as one green run")
        if write is junit:
            parse = f"import xml.etree.ElementTree as E; E.parse({str(data)!r})"
            reference = measure([sys.executable, "-c", parse], repo)[0]
        added = seconds[MANY] - seconds[1]
        print(f"{write.__name__:8} {added:8.2f} {megabytes:8.0f} {added / reference:6.1f}")


if __name__ == "__main__":
    default = Path(__file__).parents[2] / "target/debug/xtask"
    with tempfile.TemporaryDirectory() as directory:
        main(str(Path(sys.argv[1] if sys.argv[1:] else default).resolve()), Path(directory))
