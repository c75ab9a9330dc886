"""Runs several cases at a time, each in a directory that no other is using."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def count(text: str) -> int:
    """The value of `--jobs`."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("must be a whole number, 1 or more")
    return int(text)


def gather(
    task: Callable[[Item, Path], list[Result]], items: Iterable[Item], jobs: int, work: Path
) -> list[Result]:
    """All that `task` returns, in the order of `items`. An error cancels those not yet started."""
    free: SimpleQueue[Path] = SimpleQueue()
    for number in range(1, jobs + 1):
        free.put(work / f"job-{number}")

    def in_free_area(item: Item) -> list[Result]:
        area = free.get()
        try:
            return task(item, area)
        finally:
            free.put(area)

    with ThreadPoolExecutor(jobs) as pool:
        return [result for results in pool.map(in_free_area, items) for result in results]
