"""Made-up projects whose tests sleep: what is left out, what a red run costs, and a hang."""

from __future__ import annotations

import itertools
import json
import shutil
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from machine import NAMESPACE, Machine, row

HUNKS = 32
BROKEN = 21
Files = dict[str, str]


def project(machine: Machine, name: str, files: Files) -> Path:
    path = machine.work / name
    shutil.rmtree(path, ignore_errors=True)
    write(path, {**files, ".gitignore": "target\n__pycache__\n.pytest_cache\n"})
    machine.sh(path, "git init -q; git add -A; git commit -qm base")
    machine.sh(path, "git update-ref refs/remotes/origin/main HEAD")
    return path


def write(path: Path, files: Files) -> None:
    for name, text in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_text(text)


def editor(machine: Machine, path: Path, edit: Callable[[int], Files]) -> Callable[[], None]:
    """Each call stages another edit, so that no round is remembered from the last."""
    rounds = itertools.count()

    def stage() -> None:
        write(path, edit(next(rounds)))
        machine.run(path, "git", "add", "-u")

    return stage


def python_code(modules: int, remark: str = "old", bug: str = "") -> Files:
    files: Files = {}
    for at in range(HUNKS):
        body = bug if bug and at == BROKEN else f"return {at}"
        name = f"part{at % modules}.py"
        files[name] = files.get(name, "") + f"def value_{at}():\n    {body}  # {remark}\n\n\n"
    return files


def python_tests(modules: int, seconds: float, header: str = "") -> Files:
    files: Files = {}
    for module in range(modules):
        text = f"import time\nimport unittest\n{header}\nimport part{module}\n\n\n"
        text += "class Part(unittest.TestCase):\n"
        text += f"    def test_slow(self):\n        time.sleep({seconds / modules})\n"
        for at in range(module, HUNKS, modules):
            text += f"\n    def test_{at}(self):\n"
            text += f"        self.assertEqual(part{module}.value_{at}(), {at})\n"
        files[f"test_part{module}.py"] = text
    return files


def rust_code(remark: str = "old", bug: str = "") -> Files:
    bodies = [bug if bug and at == BROKEN else str(at) for at in range(HUNKS)]
    functions = (
        f"pub fn value_{at}() -> u8 {{\n    {it} // {remark}\n}}\n" for at, it in enumerate(bodies)
    )
    return {"src/lib.rs": "\n".join(functions)}


def rust_sleep(seconds: int) -> str:
    sleep = f"std::thread::sleep(std::time::Duration::from_secs({seconds}))"
    return f"#[test]\nfn slow() {{\n    {sleep};\n}}\n"


def manifest(name: str) -> str:
    return f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n'


def unaffected(machine: Machine) -> None:
    path = project(
        machine, "page", {**python_code(8), **python_tests(8, 8), "guide.md": "A page.\n"}
    )
    pair = machine.pair(
        lambda: machine.xtask(path, "observe", "--gate"),
        lambda: machine.sh(path, "python3 -m unittest"),
        scale=0,
        before=editor(machine, path, lambda number: {"guide.md": f"Edit {number}.\n"}),
    )
    row("green, an edit to a page that no test reads (8 s suite)", "the tests in place", pair, 0.1)

    pair = machine.pair(
        lambda: machine.xtask(path, "observe", "--gate"),
        lambda: machine.sh(path, "python3 -m unittest"),
        scale=0,
        before=editor(machine, path, lambda number: python_code(8, str(number))),
    )
    row("green, an edit that every test depends on (8 s suite)", "the tests in place", pair, 1.15)

    files = {"Cargo.toml": '[workspace]\nmembers = ["a", "b", "c", "d"]\nresolver = "2"\n'}
    for crate in "abcd":
        files |= {f"{crate}/Cargo.toml": manifest(crate), f"{crate}/src/lib.rs": rust_sleep(2)}
    path = project(machine, "crates", files)
    pair = machine.pair(
        lambda: machine.xtask(path, "observe", "--gate"),
        lambda: machine.sh(path, "cargo test --workspace"),
        scale=0,
        before=editor(
            machine, path, lambda number: {"b/src/lib.rs": f"{rust_sleep(2)}// {number}\n"}
        ),
    )
    row("green, an edit to one crate of four (8 s suite)", "the tests in place", pair, 0.4)


def red(machine: Machine) -> None:
    machine.sh(machine.work, "python3 -m venv pytest; pytest/bin/pip -q install pytest")
    for runner, modules, command, header in (
        ("unittest", 8, "python3 -m unittest", ""),
        ("unittest", 1, "python3 -m unittest", ""),
        ("pytest", 8, "../pytest/bin/python -m pytest", "import pytest\n"),
    ):
        files = {**python_code(modules), **python_tests(modules, 10, header)}

        def edit(number: int, modules: int = modules) -> Files:
            return python_code(modules, str(number), "return 0")

        place = f"in {modules} files" if modules > 1 else "in one file"
        measure_red(machine, f"{runner}, {place}", project(machine, "red", files), command, edit)

    tests = (
        f"#[test]\nfn test_{at}() {{\n    assert_eq!(red::value_{at}(), {at});\n}}\n"
        for at in range(HUNKS)
    )
    files = {
        "Cargo.toml": manifest("red"),
        "tests/all.rs": rust_sleep(10) + "".join(tests),
        **rust_code(),
    }
    path = project(machine, "red", files)
    measure_red(
        machine,
        "Cargo, in one file",
        path,
        "cargo test --no-fail-fast",
        lambda it: rust_code(str(it), "0"),
    )


def measure_red(
    machine: Machine, name: str, path: Path, command: str, edit: Callable[[int], Files]
) -> None:
    def find_culprit() -> None:
        [found] = json.loads(machine.xtask(path, "observe", "--json-only"))["classifications"]
        lines = (path / found["culprit"]["path"]).read_text().splitlines()
        if f"value_{BROKEN}(" not in lines[found["culprit"]["line"] - 2]:
            raise SystemExit(f"{name}: the culprit was not found")

    pair = machine.pair(
        find_culprit,
        lambda: machine.sh(path, f"! {command}"),
        scale=0,
        before=editor(machine, path, edit),
    )
    row(
        f"red, one of {HUNKS} hunks breaks a quick test (10 s suite, {name})",
        "the tests in place",
        pair,
        1.5,
    )


def hang(machine: Machine) -> None:
    path = project(machine, "hang", {**python_code(8), **python_tests(8, 1)})
    editor(machine, path, lambda _: python_code(8, "new", "while True: pass"))()
    started, named = time.perf_counter(), 0.0
    command = [machine.tool, "observe", *NAMESPACE, "--json-only"]
    with subprocess.Popen(
        command, cwd=path, env=machine.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as child:
        assert child.stdout and child.stderr
        for line in child.stderr:
            if not named and f"test_{BROKEN} seems to hang".encode() in line:
                named = time.perf_counter() - started
        [found] = json.load(child.stdout)["classifications"]
    if not named or found["evidence"]["symptom"] != "hangs" or not found["culprit"]:
        raise SystemExit("the hang was not named and blamed")
    print(f"\nA hung test is named after {named:.0f} s, and blamed on one of {HUNKS} hunks", end="")
    print(f" after {time.perf_counter() - started:.0f} s.", flush=True)
