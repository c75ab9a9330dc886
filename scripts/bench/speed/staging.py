"""What a run costs before any test: start-up, tree size and history."""

from __future__ import annotations

import subprocess
import time
from pathlib import Path

from machine import NAMESPACE, Machine, Work, row

SANDBOX_RUNTIME = "@anthropic-ai/sandbox-runtime"
ARCHIVE = 'd=$(mktemp -d); git archive HEAD | tar -xC "$d"; rm -rf "$d"'


def repository(machine: Machine, files: int, commits: int = 2) -> Path:
    """Packed, as a clone is. Each file has about 1 kB, and the first commit has a tag."""
    path = machine.work / f"synthetic-{files}-{commits}"
    if path.exists():
        return path
    path.mkdir()
    header = "commit refs/heads/main\ncommitter a <a@example.invalid> {} +0000\ndata 1\nc\n"

    def blob(name: str, text: str) -> str:
        return f"M 100644 inline {name}\ndata {len(text)}\n{text}\n"

    stream = [header.format(1)]
    for index in range(files):
        text = "".join(f"line {line} of file {index}\n" for line in range(50))
        stream.append(blob(f"d{index // 100}/f{index}", text))
    stream.append("reset refs/tags/v1\nfrom refs/heads/main\n")
    stream += [header.format(1 + n) + blob("d0/f0", f"{n}\n") for n in range(1, commits)]
    machine.run(path, "git", "init", "--quiet")
    machine.run(path, "git", "fast-import", "--quiet", stdin="".join(stream).encode())
    machine.sh(path, "git read-tree HEAD; git update-ref refs/remotes/origin/main HEAD~1")
    return path


def exec_true(machine: Machine, path: Path) -> Work:
    return lambda: machine.xtask(path, "exec", "--", "true")


def start_up(machine: Machine) -> None:
    tiny = repository(machine, 10)
    pair = machine.pair(exec_true(machine, tiny), lambda: machine.sh(tiny, ARCHIVE), scale=6)
    row("`exec -- true`, 10 files", "`git archive \\| tar -x`, `rm -rf`", pair, 4)

    npm = machine.work / "sandbox-runtime"
    if not npm.exists():
        machine.run(machine.work, "npm", "install", "--prefix", str(npm), SANDBOX_RUNTIME)
    srt = str(npm / "node_modules/.bin/srt")
    pair = machine.pair(exec_true(machine, tiny), lambda: machine.run(tiny, srt, "true"), scale=2)
    row("the same", "sandbox-runtime running `true`", pair, 0.25)


def size(machine: Machine) -> None:
    large = repository(machine, 20_000)
    pair = machine.pair(exec_true(machine, large), lambda: machine.sh(large, ARCHIVE))
    row("`exec -- true`, 20,000 files", "`git archive \\| tar -x`, `rm -rf`", pair, 1.5)
    huge = repository(machine, 200_000)
    pair = machine.pair(exec_true(machine, huge), exec_true(machine, large), scale=0)
    row("200,000 files", "20,000 files", pair, 12)


def history(machine: Machine) -> None:
    old, young = repository(machine, 10, 100_000), repository(machine, 10, 10)
    for place, revision in (("5 commits back", "HEAD~5"), ("on the first commit", "--max-parents=0 HEAD")):
        for path in (old, young):
            machine.sh(path, f"git tag -f v1 $(git rev-list -1 {revision})")
        pair = machine.pair(exec_true(machine, old), exec_true(machine, young), scale=4)
        row(f"100,000 commits, nearest tag {place}", "10 commits", pair, 1.2)


def memory(machine: Machine) -> None:
    flood = "yes 'a line of chatter from a test that prints far too much' | head -c 1000000000"
    for command in ("exec", "observe"):
        child = subprocess.Popen(
            [machine.tool, command, *NAMESPACE, "--", "sh", "-c", flood],
            cwd=repository(machine, 10),
            env=machine.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        peak_kib = 0
        while child.poll() is None:
            lines = Path(f"/proc/{child.pid}/status").read_text().splitlines()
            peak_kib = max([peak_kib, *(int(s.split()[1]) for s in lines if s.startswith("VmHWM"))])
            time.sleep(0.02)
        print(f"\n`{command}` peaks at {peak_kib / 1024:.0f} MB while a guest prints 1 GB", end="")
        print(f" (exit status {child.returncode}).", flush=True)
