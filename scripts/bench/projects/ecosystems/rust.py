"""Crates, under `cargo test`."""

from __future__ import annotations

import re
from pathlib import Path

from records import Outcome, Project, Run, Test, Unusable
from workbench import Workbench

from .description import Ecosystem, holds, unpack

OUTCOMES: dict[str, Outcome] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
RESULT = re.compile(r"(?m)^test (.+?)(?: - should panic)? \.\.\. (ok|FAILED|ignored)")
DOC_TEST_PLACE = re.compile(r"\(line \d+\).*")


def fetch(bench: Workbench, project: Project, scratch: Path) -> tuple[Path, str]:
    wanted = f"{project.name}@{project.version}" if project.version else project.name
    said = bench.prepare(scratch, "cargo", "info", "--color=never", wanted)
    version = re.findall(r"(?m)^version: (\S+)", said)[0]
    cache = bench.home / ".cargo/registry/cache"
    tree = unpack(next(cache.glob(f"*/{project.name}-{version}.crate")), scratch)
    return tree, version


def run(bench: Workbench, project: Project, tree: Path, scratch: Path) -> Run:
    if not any(tree.glob("tests/**/*.rs")):
        raise Unusable("its archive holds no tests")
    bench.prepare(tree, "cargo", "fetch")
    output = bench.test(tree, "cargo", "test", "--offline", "--no-fail-fast").output
    # The tool names a doc test without its line, which moves with every edit.
    results = RESULT.findall(output)
    tests = [Test(DOC_TEST_PLACE.sub("(doc)", name), OUTCOMES[said]) for name, said in results]
    return Run("cargo test", tests)


ECOSYSTEM = Ecosystem(
    toolchain="cargo",
    debian_package=r"librust-.*-dev",
    installed_metadata=r"usr/share/cargo/registry/([^/]+?)-\d+\.\d+\.[^/]+/Cargo\.toml",
    has_tests=holds(r"tests/.*\.rs"),
    fetch=fetch,
    run=run,
)
