"""A private HOME and TMPDIR to measure in, and paired timing."""

from __future__ import annotations

import os
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

INHERITED = ("PATH", "PYENV_ROOT", "SSL_CERT_FILE", "PIP_CERT", "NODE_EXTRA_CA_CERTS")
NAMESPACE = ("--backend", "namespace")

Work = Callable[[], object]


@dataclass(frozen=True)
class Pair:
    """Median seconds of each side, and the median of the ratios within a round."""

    ours: float
    theirs: float
    ratio: float


class Machine:
    def __init__(self, work: Path, tool: Path, rounds: int) -> None:
        self.work, self.tool, self.rounds = work, str(tool), rounds
        self.previous: Machine | None = None
        home, tmp = work / "home", work / "tmp"
        for directory in (home, tmp):
            directory.mkdir(parents=True, exist_ok=True)
        (home / ".gitconfig").write_text(
            "[user]\nname = bench\nemail = bench@example.invalid\n"
            "[init]\ndefaultBranch = main\n[gc]\nauto = 0\n"
        )
        self.env: dict[str, str] = {
            **{name: os.environ[name] for name in INHERITED if name in os.environ},
            "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")),
            "RUSTUP_AUTO_INSTALL": "0",
            "HOME": str(home),
            "TMPDIR": str(tmp),
        }

    def run(self, cwd: Path, *command: str, status: int = 0, stdin: bytes = b"") -> str:
        done = subprocess.run(command, cwd=cwd, env=self.env, input=stdin, capture_output=True)
        if done.returncode != status:
            said = (done.stdout + done.stderr).decode(errors="replace")[-3000:]
            raise SystemExit(f"`{' '.join(command)}` in {cwd} exited {done.returncode}:\n{said}")
        return done.stdout.decode(errors="replace")

    def sh(self, cwd: Path, script: str) -> str:
        return self.run(cwd, "sh", "-ec", script)

    def xtask(self, cwd: Path, command: str, *args: str, status: int = 0) -> str:
        return self.run(cwd, self.tool, command, *NAMESPACE, *args, status=status)

    def pair(self, ours: Work, theirs: Work, scale: float = 1, before: Work = lambda: None) -> Pair:
        """Times both in each round, in alternating order, after one round that is not counted."""
        rounds: list[list[float]] = []
        for index in range(max(3, round(self.rounds * scale)) + 1):
            before()
            seconds = [0.0, 0.0]
            for side in (index % 2, 1 - index % 2):
                started = time.perf_counter()
                (ours, theirs)[side]()
                seconds[side] = time.perf_counter() - started
            rounds.append(seconds)
        del rounds[0]
        return Pair(
            ours=statistics.median(one for one, _ in rounds),
            theirs=statistics.median(other for _, other in rounds),
            ratio=statistics.median(one / other for one, other in rounds),
        )


def row(work: str, beside: str, pair: Pair, target: float) -> None:
    verdict = "met" if pair.ratio <= target else "**missed**"
    print(
        f"| {work} | {beside} | {pair.ours * 1000:.0f} ms | {pair.theirs * 1000:.0f} ms "
        f"| {pair.ratio:.2f}x | {target}x, {verdict} |",
        flush=True,
    )
