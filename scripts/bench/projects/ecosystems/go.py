"""Go modules, under `go test ./...`. Debian's libraries are vendored, the same for both sides."""

from __future__ import annotations

import json
import re
import shutil
from pathlib import Path

from debian import debian
from records import Outcome, Project, Run, Test, Unusable
from workbench import Workbench

from .description import Ecosystem, fetch_from_debian, holds

LIBRARY = r"golang-.*-dev"
DEBIAN_GO = "1.19"
FIRST_VENDORING_GO = (1, 14)
OUTCOMES: dict[str, Outcome] = {"pass": "passed", "fail": "failed", "skip": "skipped"}


def fetch(bench: Workbench, project: Project, scratch: Path) -> tuple[Path, str]:
    tree, version = fetch_from_debian(bench, project, scratch)
    if not (tree / "go.mod").exists():
        raise Unusable("it is not a module")
    module = json.loads(bench.prepare(tree, "go", "mod", "edit", "-json"))
    if module.get("Require") and not (tree / "vendor/modules.txt").exists():
        if tuple(map(int, module.get("Go", "1.0").split(".")[:2])) < FIRST_VENDORING_GO:
            raise Unusable("its go.mod is too old for a vendor directory to count")
        vendor = tree / "vendor"
        copy_libraries(bench, project, vendor, scratch)
        # A library may depend on the module in turn.
        shutil.rmtree(vendor / module["Module"]["Path"], ignore_errors=True)
        entries = (vendor_entry(vendor, it["Path"], it["Version"]) for it in module["Require"])
        (vendor / "modules.txt").write_text("".join(entries))
    return tree, version


def vendor_entry(vendor: Path, module: str, version: str) -> str:
    packages = {f"{path.parent.relative_to(vendor)}\n" for path in (vendor / module).rglob("*.go")}
    return f"# {module} {version}\n## explicit; go {DEBIAN_GO}\n{''.join(sorted(packages))}"


def copy_libraries(bench: Workbench, project: Project, target: Path, scratch: Path) -> None:
    apt = debian(bench.work)
    # With no record of what is installed, apt plans for every dependency.
    planning = (
        "install",
        "--simulate",
        "--no-install-recommends",
        "-oDir::State::status=/dev/null",
    )
    plan = apt.apt(scratch, *planning, *apt.build_depends(project.name, LIBRARY))
    libraries = re.findall(r"(?m)^Inst (golang-\S*-dev) ", plan)
    if not libraries:
        raise Unusable("Debian lacks its libraries")
    apt.apt(scratch, "download", *libraries)
    for archive in scratch.glob("*.deb"):
        bench.prepare(scratch, "dpkg-deb", "--extract", archive.name, "libraries")
    unwanted = shutil.ignore_patterns("*_test.go", "testdata", "go.mod", "go.sum")
    files = scratch / "libraries/usr/share/gocode/src"
    shutil.copytree(files, target, symlinks=True, ignore=unwanted, dirs_exist_ok=True)


def run(bench: Workbench, project: Project, tree: Path, scratch: Path) -> Run:
    module = json.loads(bench.prepare(tree, "go", "mod", "edit", "-json"))["Module"]["Path"]
    output = bench.test(tree, "go", "test", "-json", "-count=1", "./...").output
    events = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    if any(event["Action"] == "build-fail" for event in events):
        raise Unusable("it does not build with Debian's libraries")
    tests = [
        Test(f"{event['Package'].removeprefix(module)} {event['Test']}", OUTCOMES[event["Action"]])
        for event in events
        if "Test" in event and event["Action"] in OUTCOMES
    ]
    return Run("go test ./...", tests)


ECOSYSTEM = Ecosystem(
    toolchain="go",
    debian_package=LIBRARY,
    installed_metadata=None,
    has_tests=holds(r"go\.mod", r".*_test\.go"),
    fetch=fetch,
    run=run,
)
