"""Downloads published source archives with cargo, pip, npm and apt."""

from __future__ import annotations

import shutil
import subprocess
import sys
import tarfile
import tempfile
import threading
from pathlib import Path

from model import Language

_DOWNLOADING = threading.Lock()


def source(language: Language, name: str, version: str, downloads: Path) -> Path:
    """The directory of a release's files, downloaded on first use."""
    directory = downloads / f"{language}-{name.replace('/', '-')}-{version}"
    ways = {"rust": _crate, "python": _sdist, "javascript": _npm_package, "go": _debian_package}
    with _DOWNLOADING:
        if not directory.exists():
            downloads.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=downloads) as scratch:
                ways[language](name, version, Path(scratch)).rename(directory)
    return directory


def _crate(name: str, version: str, scratch: Path) -> Path:
    (scratch / "Cargo.toml").write_text(
        '[package]\nname = "fetch"\nversion = "0.0.0"\n[lib]\npath = "lib.rs"\n[workspace]\n'
        f'[dependencies]\n{name} = "={version}"\n'
    )
    _run(["cargo", "vendor", "--respect-source-config", "--versioned-dirs"], scratch)
    crate = scratch / "vendor" / f"{name}-{version}"
    (crate / ".cargo-checksum.json").unlink()
    return crate


def _sdist(name: str, version: str, scratch: Path) -> Path:
    pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--no-binary", name]
    _run([*pip, f"{name}=={version}"], scratch)
    root = _unpack(scratch)
    # Build output, which no repository holds.
    for metadata in list(root.glob("**/*.egg-info")):
        shutil.rmtree(metadata)
    return root


def _npm_package(name: str, version: str, scratch: Path) -> Path:
    _run(["npm", "pack", "--ignore-scripts", f"{name}@{version}"], scratch)
    return _unpack(scratch)


def _debian_package(name: str, version: str, scratch: Path) -> Path:
    _run(["apt-get", "download", f"golang-github-{name.replace('/', '-')}-dev={version}"], scratch)
    (archive,) = scratch.glob("*.deb")
    _run(["dpkg-deb", "--extract", archive.name, "unpacked"], scratch)
    (root,) = scratch.glob(f"unpacked/usr/share/gocode/src/*/{name}")
    return root


def _unpack(scratch: Path) -> Path:
    (archive,) = scratch.glob("*gz")
    with tarfile.open(archive) as files:
        files.extractall(scratch / "unpacked", filter="data")
    (root,) = (scratch / "unpacked").iterdir()
    return root


def _run(command: list[str], directory: Path) -> None:
    done = subprocess.run(command, cwd=directory, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(f"`{' '.join(command)}` failed:\n{done.stderr}")
