"""C libraries, under `make check`, `make test` or ctest."""

from __future__ import annotations

import re
from pathlib import Path

import formats
from debian import debian
from records import Outcome, Project, Run, Test, Unusable
from workbench import Workbench

from .description import CI_FILES, Ecosystem, fetch_from_debian, holds, text_of

BUILD_TOOLS = ["autoconf", "automake", "libtool", "cmake", "pkg-config"]
AUTOMAKE: dict[str, Outcome] = {
    **dict.fromkeys(("PASS",), "passed"),
    **dict.fromkeys(("FAIL", "XPASS", "ERROR"), "failed"),
    **dict.fromkeys(("SKIP", "XFAIL"), "skipped"),
}
AUTOMAKE_RESULT = re.compile(rf"(?m)^({'|'.join(AUTOMAKE)}): (.+)")


def has_tests(files: list[str]) -> bool:
    is_c = 2 * sum(path.endswith(".c") for path in files) > sum(
        path.endswith((".c", ".cc", ".cpp", ".cxx", ".ml", ".hs", ".vala")) for path in files
    )
    return is_c and holds(r"configure\.ac|CMakeLists\.txt|Makefile", r"(.*/)?tests?/.*\.c")(files)


def fetch(bench: Workbench, project: Project, scratch: Path) -> tuple[Path, str]:
    fetched = fetch_from_debian(bench, project, scratch)
    apt = debian(bench.work)
    needs = apt.build_depends(project.name, r".*-dev|check|bison|flex|gettext|autoconf-archive")
    apt.install([*BUILD_TOOLS, *needs])
    return fetched


def run(bench: Workbench, project: Project, tree: Path, scratch: Path) -> Run:
    has_autotools = (tree / "configure.ac").exists()
    ci = text_of(tree, *CI_FILES)
    ci_prefers_cmake = "cmake" in ci and not re.search(r"make\b.*check", ci)
    if (tree / "CMakeLists.txt").exists() and (ci_prefers_cmake or not has_autotools):
        return run_ctest(bench, tree, scratch)
    if has_autotools and not (tree / "configure").exists():
        return run_make(bench, tree, "autoreconf --install && ./configure && make", "check")
    if has_autotools:
        # A checkout gives every file a new time, and make would then rerun one exact automake.
        bench.prepare(tree, "sh", "-c", "git ls-files -z | xargs -0 touch -c -r configure")
        return run_make(bench, tree, "./configure && make", "check")
    targets = re.findall(r"(?m)^(check|test) *:", text_of(tree, "Makefile"))
    if not targets:
        raise Unusable("its Makefile has no test target")
    return run_make(bench, tree, "make", min(targets))


def build(bench: Workbench, tree: Path, line: str) -> None:
    if bench.test(tree, "sh", "-c", line).status != 0:
        raise Unusable(f"`{line}` fails")


def run_ctest(bench: Workbench, tree: Path, scratch: Path) -> Run:
    line = "cmake -B build && cmake --build build"
    build(bench, tree, line)
    report = scratch / "ctest.xml"
    bench.test(tree / "build", "ctest", "--output-junit", str(report))
    return Run(f"{line} && ctest --test-dir build", formats.junit(report, with_class=False))


def run_make(bench: Workbench, tree: Path, build_line: str, target: str) -> Run:
    build(bench, tree, build_line)
    done = bench.test(tree, "make", "--keep-going", target)
    tests = [Test(name, AUTOMAKE[said]) for said, name in AUTOMAKE_RESULT.findall(done.output)]
    tests = tests or formats.tap(done.output)
    if not tests:
        raise Unusable(f"`make {target}` names no tests")
    return Run(f"{build_line} && make {target}", tests)


ECOSYSTEM = Ecosystem(
    toolchain="cc",
    debian_package=r"lib.*-dev",
    installed_metadata=None,
    has_tests=has_tests,
    fetch=fetch,
    run=run,
)
