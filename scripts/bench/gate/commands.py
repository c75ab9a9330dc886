"""Runs programs with nothing of the user's but toolchains, mirrors and certificates."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

INHERITED = (
    *("PATH", "RUSTUP_HOME", "PYENV_ROOT", "SSL_CERT_FILE", "PIP_CERT", "NODE_EXTRA_CA_CERTS"),
    *("PIP_INDEX_URL", "npm_config_registry"),
)


def run(
    command: Sequence[str], directory: Path, home: Path, extra: dict[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    defaults = {"RUSTUP_HOME": str(Path.home() / ".rustup")}
    inherited = {name: os.environ[name] for name in INHERITED if name in os.environ}
    own = {"HOME": str(home), "GIT_CONFIG_NOSYSTEM": "1"}
    return subprocess.run(
        command,
        cwd=directory,
        env=defaults | inherited | own | (extra or {}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )


def output_of(command: Sequence[str], directory: Path, home: Path) -> str:
    done = run(command, directory, home)
    if done.returncode:
        raise RuntimeError(f"{' '.join(command)} failed in {directory}:\n{done.stderr}")
    return done.stdout
