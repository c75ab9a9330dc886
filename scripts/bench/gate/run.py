"""Tests the gate on generated changes with real runners, against what fresh clones do.

Run `python3 scripts/bench/gate/run.py`. It exits 1 if any seed is wrong.
"""

from __future__ import annotations

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import summary
from commands import run
from grading import Grade, grade_culprits, grade_generator, grade_status
from oracle import Oracle, install
from repository import BASE, Repository
from runners import RUNNERS
from scenario import Scenario, draw_scenario

ROOT = Path(__file__).resolve().parents[3]
OBSERVE = ("observe", BASE, "--sandbox", "--backend", "namespace", "--gate=change", "--json-only")


def main() -> int:
    options = parse_options()
    work: Path = options.work.resolve()
    scenarios = [draw_scenario(seed, RUNNERS.get(options.runner)) for seed in options.seeds]
    for runner in {scenario.runner for scenario in scenarios}:
        if not runner.install and not shutil.which(runner.command[0]):
            sys.exit(f"{runner.command[0]} is not on PATH")
        install(runner, work / "tools" / runner.name)
    tool = None if options.verify else options.tool.resolve() if options.tool else build_tool()
    attempt = partial(try_scenario, tool=tool, work=work, keep=options.keep)
    with ThreadPoolExecutor(options.jobs) as pool:
        grades = list(pool.map(attempt, scenarios))

    print(summary.table(grades))
    if any(grade.flake_rates for grade in grades):
        print("", summary.flake_table(grades), sep="\n")
    wrong = [grade for grade in grades if grade.faults]
    if wrong:
        print("", *map(summary.wrong_seed, wrong), sep="\n")
        print(f"\nEach is kept in {work}/SEED-RUNNER, with its report and the oracle's logs.")
        print("To repeat one, pass `--seeds SEED --runner RUNNER`, or run this in its `repo`:")
        print(f"  xtask {' '.join(OBSERVE)}")
    return 1 if wrong else 0


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="gate", description=__doc__)
    parser.add_argument(
        "--seeds", type=seed_range, default="1-200", metavar="A-B", help="default: %(default)s"
    )
    parser.add_argument("--runner", choices=RUNNERS, help="use this runner for every seed")
    parser.add_argument(
        "--tool", type=Path, help="the binary to measure (default: build this checkout)"
    )
    parser.add_argument(
        "--work", type=Path, default=ROOT / "target/gate", help="where wrong seeds are kept"
    )
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="seeds to run at once")
    parser.add_argument("--keep", action="store_true", help="keep right seeds too")
    parser.add_argument(
        "--verify", action="store_true", help="check the generator and oracle, without the tool"
    )
    options = parser.parse_args()
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")
    return options


def seed_range(text: str) -> range:
    first, _, last = text.partition("-")
    seeds = range(int(first), int(last or first) + 1)
    if not seeds:
        raise argparse.ArgumentTypeError(f"{text} holds no seed")
    return seeds


def build_tool() -> Path:
    subprocess.run(["cargo", "build", "--quiet", "--target-dir", "target"], cwd=ROOT, check=True)
    return ROOT / "target/debug/xtask"


def try_scenario(scenario: Scenario, tool: Path | None, work: Path, keep: bool) -> Grade:
    started, runner = time.monotonic(), scenario.runner
    directory = work / f"{scenario.seed}-{runner.name}"
    shutil.rmtree(directory, ignore_errors=True)
    trees = runner.files(scenario.base.project), runner.files(scenario.change.project)
    repository = Repository(directory / "repo", *trees)
    oracle = Oracle(repository, runner, work / "tools" / runner.name)
    logs = {"base": dict(oracle.base.entries), "change": dict(oracle.change.entries)}
    (directory / "oracle.json").write_text(json.dumps(logs, indent=1))
    grade = grade_generator(scenario, oracle)
    if tool:
        # A HOME of its own, so that no seed's answer depends on what the tool kept from another.
        with tempfile.TemporaryDirectory(dir=directory, prefix="home-") as home:
            done = run([str(tool), *OBSERVE], repository.path, Path(home))
        (directory / "report.json").write_text(done.stdout)
        (directory / "stderr.txt").write_text(done.stderr)
        grade_status(grade, oracle, done.returncode)
        grade_culprits(grade, oracle, repository.hunks(), json.loads(done.stdout or "{}"))
    if not grade.faults and not keep:
        shutil.rmtree(directory)
    result = ", ".join(dict.fromkeys(fault.value for fault, _ in grade.faults)) or "right"
    sys.stderr.write(f"{directory.name}: {result} ({time.monotonic() - started:.1f} s)\n")
    return grade


if __name__ == "__main__":
    sys.exit(main())
