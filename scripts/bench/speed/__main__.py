"""Measures the namespace backend's speed and memory. docs/performance.md has the method."""

from __future__ import annotations

import argparse
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import made_up
import scale
import staging
import suites
from machine import Machine

ROOT = Path(__file__).resolve().parents[3]


def build_time(machine: Machine) -> None:
    subprocess.run(["cargo", "fetch", "--quiet"], cwd=ROOT, check=True)
    with tempfile.TemporaryDirectory(dir=machine.work) as target:
        started = time.perf_counter()
        env = {**os.environ, "CARGO_TARGET_DIR": target, "CARGO_BUILD_JOBS": "2"}
        subprocess.run(["cargo", "xtask", "--version"], cwd=ROOT, env=env, check=True, stdout=subprocess.DEVNULL)
        print(f"\nA clean build of the alias takes {time.perf_counter() - started:.0f} s with two jobs.")


PARTS: dict[str, Callable[[Machine], None]] = {
    "start-up": staging.start_up,
    "size": staging.size,
    "history": staging.history,
    "green": suites.warm_runs,
    "unaffected": made_up.unaffected,
    "red": made_up.red,
    "hang": made_up.hang,
    "scale": scale.growth,
    "memory": staging.memory,
    "build": build_time,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, action="append", help="run just this part")
    parser.add_argument("--tool", type=Path, help="a binary (default: the one the alias builds)")
    parser.add_argument("--previous", type=Path, help="also time warm runs beside this binary's")
    parser.add_argument("--work", type=Path, help="keep downloads and repositories here")
    parser.add_argument("--rounds", type=int, default=7)
    args = parser.parse_args()
    if not args.tool:
        subprocess.run(["cargo", "build", "--quiet"], cwd=ROOT, check=True)
    with tempfile.TemporaryDirectory() as scratch:
        tool = (args.tool or ROOT / "target/debug/xtask").resolve()
        machine = Machine((args.work or Path(scratch)).resolve(), tool, args.rounds)
        if args.previous:
            machine.previous = Machine(machine.work / "previous", args.previous.resolve(), args.rounds)
        print("| Work | Beside | Time | Its time | Ratio | At most |\n|---|---|---|---|---|---|")
        for name in args.only or PARTS:
            PARTS[name](machine)


main()
