"""Everything that a seed decides."""

from __future__ import annotations

from dataclasses import dataclass
from random import Random

from edits import Change, draw_change
from features import Base, draw_base
from runners import WEIGHTS
from runners.common import Runner


@dataclass(frozen=True)
class Scenario:
    seed: int
    runner: Runner
    base: Base
    change: Change

    def description(self) -> str:
        base, change = ("; ".join(side.descriptions) for side in (self.base, self.change))
        return f"Base: {base}. Change: {change}."


def draw_scenario(seed: int, runner: Runner | None) -> Scenario:
    """A seed gives the same project and change, whichever runner it is written out for."""
    random = Random(seed)
    drawn = random.choices(list(WEIGHTS), list(WEIGHTS.values()))[0]
    base = draw_base(random)
    return Scenario(seed, runner or drawn, base, draw_change(base, random))
