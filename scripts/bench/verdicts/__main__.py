"""Measures how often `observe` is right, on faults planted in published projects.

Run `python3 scripts/bench/verdicts`. docs/verdict-benchmark.md has the method.
"""

from __future__ import annotations

import argparse
import http.server
import json
import os
import subprocess
import sys
import threading
import time
from itertools import groupby
from pathlib import Path

import jobs
import score
import verify
from cases import all_cases, build
from model import FLAKY_FAILURE, Case

ROOT = Path(__file__).resolve().parents[3]
HALVES = ("development", "held-out")
# Where toolchains, mirrors and certificates are. Nothing else crosses from the real environment.
INHERITED = (
    *("PATH", "RUSTUP_HOME", "PYENV_ROOT", "SSL_CERT_FILE", "PIP_CERT", "NODE_EXTRA_CA_CERTS"),
    *("PIP_INDEX_URL", "npm_config_registry", "GOPROXY"),
)
# A flaky test that happens to pass leaves nothing to classify.
FLAKY_TRIES = 40


class Greeter(http.server.BaseHTTPRequestHandler):
    """The service that some planted tests need. It is up, but outside the sandbox."""

    def do_GET(self) -> None:
        self.send_response(204)
        self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        pass


def main() -> int:
    options = parse_options()
    work: Path = options.work.resolve()
    (work / "results").mkdir(parents=True, exist_ok=True)
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Greeter)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    cases = [
        case
        for case in all_cases(server.server_port)
        if options.half in (None, case.project.half) and options.only in case.name
    ]
    if not cases:
        sys.exit("no case matches")
    if options.verify:
        env = clean_environment(work)

        def wrong_labels(group: list[Case], _: Path) -> list[str]:
            return [case.name for case in group if not verify.holds(case, work, env)]

        # A project's cases share one directory, so they take turns.
        groups = [list(group) for _, group in groupby(cases, lambda case: case.project)]
        wrong = jobs.gather(wrong_labels, groups, options.jobs, work)
        print(f"{len(cases) - len(wrong)} of {len(cases)} labels hold", *wrong, sep="\nwrong: ")
        return 1 if wrong else 0

    tool = options.tool.resolve() if options.tool else build_tool()

    def measure(case: Case, area: Path) -> list[score.Answer]:
        saved = work / "results" / f"{case.name.replace('/', '-')}.json"
        if not (options.resume and saved.exists()):
            saved.write_text(json.dumps(observe(case, tool, work, area), indent=1))
        result = json.loads(saved.read_text())
        answers = score.answers(case, result["status"], result["report"])
        faults = ", ".join(fault for answer in answers for fault in answer.faults())
        print(f"{case.name}: {faults or 'right'} ({result['seconds']} s)", file=sys.stderr)
        return answers

    found = jobs.gather(measure, cases, options.jobs, work)
    for half in HALVES:
        if answers := [answer for answer in found if answer.case.project.half == half]:
            print(score.tables(f"{half.capitalize()} half", answers))
    return 0


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="verdicts", description=__doc__)
    parser.add_argument("--half", choices=HALVES, help="run one half of the projects")
    parser.add_argument(
        "--only", default="", metavar="TEXT", help="run the cases whose name holds TEXT"
    )
    parser.add_argument(
        "--tool", type=Path, help="the binary to measure (default: build this checkout)"
    )
    parser.add_argument(
        "--work", type=Path, default=ROOT / "target/verdicts", help="downloads and results"
    )
    parser.add_argument(
        "--jobs", type=jobs.count, default=1, metavar="N", help="run N cases at a time"
    )
    parser.add_argument("--resume", action="store_true", help="keep the results that are there")
    parser.add_argument(
        "--verify", action="store_true", help="check the labels, unsandboxed, without the tool"
    )
    return parser.parse_args()


def clean_environment(work: Path) -> dict[str, str]:
    (work / "home").mkdir(parents=True, exist_ok=True)
    # Outside the sandbox, this leads the planted tests' host to the greeter.
    (work / "home/.curlrc").write_text('connect-to = "rates.example.test::127.0.0.1:"\n')
    defaults = {"RUSTUP_HOME": str(Path.home() / ".rustup"), "RUSTUP_AUTO_INSTALL": "0"}
    inherited = {name: os.environ[name] for name in INHERITED if name in os.environ}
    return defaults | inherited | {"HOME": str(work / "home"), "GIT_CONFIG_NOSYSTEM": "1"}


def build_tool() -> Path:
    subprocess.run(["cargo", "build", "--quiet", "--target-dir", "target"], cwd=ROOT, check=True)
    return ROOT / "target/debug/xtask"


def observe(case: Case, tool: Path, work: Path, area: Path) -> score.Json:
    repo = area / "repo"
    env = clean_environment(area)
    build(case, repo, work / "downloads", env)
    usual = [str(tool), "observe", "main", "--sandbox", "--backend", "namespace"]
    usual += ["--gate=change", "--json-only"]
    command = usual
    for _ in range(FLAKY_TRIES if case.labels[0].verdict == FLAKY_FAILURE else 1):
        started = time.monotonic()
        done = subprocess.run(
            command,
            cwd=repo,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        report = json.loads(done.stdout or "{}")
        if report.get("result") != "NO_ACTION":
            break
        # Otherwise the remembered pass would answer every repeat.
        command = [*usual, "--all"]
    seconds = round(time.monotonic() - started)
    return {"status": done.returncode, "seconds": seconds, "report": report, "stderr": done.stderr}


if __name__ == "__main__":
    sys.exit(main())
