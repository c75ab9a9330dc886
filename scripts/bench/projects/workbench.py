"""Runs programs with a cleared environment and a private HOME, as an ordinary user."""

from __future__ import annotations

import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from records import Unusable

INHERITED = ("PATH", "PYENV_ROOT", "SSL_CERT_FILE", "PIP_CERT", "NODE_EXTRA_CA_CERTS")
WALL_SECONDS = 1500
IS_ROOT = os.geteuid() == 0
NOBODY = 65534
AS_NOBODY = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
# Files stay ours, but root's power to ignore their permissions is gone.
WITHOUT_PRIVILEGES = ["unshare", "--map-user=1000", "--map-group=1000"]
LOOPBACK_ONLY = [
    *("unshare", "--net", "--pid", "--fork", "--mount-proc"),
    *(() if IS_ROOT else ("--map-root-user",)),
    *("sh", "-c", 'PATH=$PATH:/usr/sbin ip link set lo up && "$@"', "sh"),
]


@dataclass(frozen=True)
class Finished:
    status: int
    output: str


@dataclass
class Workbench:
    work: Path
    home_name: str = "reference"
    log: Path = Path(os.devnull)
    processor_seconds_left: float = float("inf")
    user: Sequence[str] = tuple(WITHOUT_PRIVILEGES)

    def leave_root(self, directory: Path, toolchain: str) -> None:
        """Hands the directory to `nobody`, unless only root can use the toolchain."""
        probe = [*AS_NOBODY, "test", "-x", shutil.which(toolchain) or toolchain, "-a", "-x"]
        if IS_ROOT and subprocess.run([*probe, self.work]).returncode == 0:
            self.user, self.home_name = AS_NOBODY, "nobody"
            os.chown(self.home, NOBODY, NOBODY)
            subprocess.run(["chown", "-R", f"{NOBODY}:{NOBODY}", directory], check=True)

    @property
    def home(self) -> Path:
        return self.directory("homes", self.home_name)

    def directory(self, *names: str) -> Path:
        path = self.work.joinpath(*names)
        path.mkdir(parents=True, exist_ok=True)
        return path

    def environment(self) -> dict[str, str]:
        return {
            **{name: os.environ[name] for name in INHERITED if name in os.environ},
            "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")),
            # A project's toolchain file would have rustup update the machine's own Rust.
            "RUSTUP_AUTO_INSTALL": "0",
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
        }

    def prepare(self, cwd: Path, *command: str) -> str:
        """A download or an install, which may reach the registries and has to succeed."""
        done = self.run(cwd, [*self.user, *command], self.environment())
        if done.status != 0:
            last_line = done.output.strip().rpartition("\n")[2]
            raise Unusable(f"`{shlex.join(command)}` failed: {last_line}")
        return done.output

    def test(self, cwd: Path, *command: str, env: Mapping[str, str] | None = None) -> Finished:
        """A build or a test run. It reaches nothing but loopback, and its time is counted."""
        environment = {**self.environment(), **(env or {})}
        return self.run(cwd, [*LOOPBACK_ONLY, *self.user, *command], environment, timed=True)

    def run(
        self, cwd: Path, command: list[str], env: Mapping[str, str], timed: bool = False
    ) -> Finished:
        allowed = self.processor_seconds_left if timed else float("inf")
        deadline = time.monotonic() + WALL_SECONDS
        used = 0.0
        with tempfile.TemporaryFile() as output:
            child = subprocess.Popen(
                command,
                cwd=cwd,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                process_group=0,
            )
            try:
                while used <= allowed and time.monotonic() < deadline:
                    try:
                        child.wait(timeout=0.5)
                        break
                    except subprocess.TimeoutExpired:
                        used = max(used, processor_seconds(child.pid))
            finally:
                was_stopped = child.poll() is None
                if was_stopped:
                    os.killpg(child.pid, signal.SIGKILL)
                    child.wait()
            output.seek(0)
            text = output.read().decode(errors="replace")
        with self.log.open("a") as log:
            log.write(f"$ {shlex.join(command)}\n{text}\n")
        if was_stopped:
            raise Unusable("it takes too long")
        if timed:
            self.processor_seconds_left -= used
        return Finished(child.returncode, text)


def processor_seconds(pid: int) -> float:
    """Of a process and all its descendants, living or ended."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        lists = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")]
    except OSError:
        return 0.0
    own = sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
    return own + sum(processor_seconds(int(child)) for child in " ".join(lists).split())
