"""Installs the project in this directory, and what its tests need, into $VIRTUAL_ENV.

Arguments: the installer (pip, uv or poetry), the runner, the test command, and as JSON what the
project's CI, tox or nox installs.
"""

import json
import os
import re
import subprocess
import sys
from typing import Any, Dict, Iterator, List, Set
from urllib.parse import unquote, urlparse

from python_needs import (
    GROUPS,
    NOT_FOR_TESTS,
    POETRY,
    PYPROJECT,
    for_developers,
    for_tests,
    for_this_python,
    from_poetry,
    get,
    name_of,
    read,
    requirement_lines,
    test_requirements,
    undeclared,
)

INSTALLER, RUNNER, COMMAND = sys.argv[1:4]
LISTED = for_this_python(json.loads(sys.argv[4]))
VENV = os.environ["VIRTUAL_ENV"]
PYTHON = os.path.join(VENV, "bin", "python")
BASE_PYTHON = os.path.realpath(sys.executable)
# Isolated, so that no module of the project takes the place of one that pip imports.
PIP = [PYTHON, "-I", "-m", "pip", "install", "--quiet"]


def succeeds(*command: str) -> bool:
    return subprocess.call(command, stdin=subprocess.DEVNULL) == 0


def run(*command: str) -> None:
    if not succeeds(*command):
        sys.exit(1)


def installed() -> List[Dict[str, Any]]:
    """Asks the environment's own Python, which may not be this one."""
    script = """if True:
        import json, sysconfig
        from importlib.metadata import distributions
        print(json.dumps([{"name": d.metadata["Name"], "requires": d.requires or [],
            "extras": d.metadata.get_all("Provides-Extra") or [],
            "origin": json.loads(d.read_text("direct_url.json") or "{}")} for d in distributions()]))
    """
    return json.loads(subprocess.check_output([PYTHON, "-I", "-c", script]))


def is_here(path: str) -> bool:
    return os.path.realpath(path) == os.path.realpath(".")


def own_package() -> Dict[str, Any]:
    editable = [each for each in installed() if get(each, "origin", "dir_info", "editable")]
    own = [each for each in editable if is_here(unquote(urlparse(each["origin"]["url"]).path))]
    return min(own, key=lambda each: each["name"], default={})


def missing(names: List[str]) -> List[str]:
    present = {name_of(each["name"] or "") for each in installed()}
    return sorted({name for name in names if name not in present})


def install_lines(lines: List[str]) -> bool:
    path = os.path.join(VENV, "requirements.txt")
    with open(path, "w", encoding="utf-8") as file:
        file.write("\n".join(lines) + "\n")
    return not lines or succeeds(*PIP, "-r", path)


def install_project() -> Dict[str, Any]:
    """Installs it without dependencies, and returns what it declares."""
    is_package = "build-system" in PYPROJECT or os.path.exists("setup.py")
    if is_package and POETRY.get("package-mode", True):
        run(*PIP, "--no-deps", "--editable", ".")
    elif "project" in PYPROJECT and not succeeds(*PIP, "--no-deps", "--editable", "."):
        print("not a package: its tests run from the source directory", file=sys.stderr)
    table = get(PYPROJECT, "project")
    requires = [*get(table, "dependencies"), *from_poetry(get(POETRY, "dependencies"))]
    extras = get(table, "optional-dependencies")
    for extra, lines in extras.items():
        joined = [line + (" and " if ";" in line else " ; ") for line in lines]
        requires += [line + 'extra == "{}"'.format(extra) for line in joined]
    return own_package() or {
        "name": table.get("name", "."),
        "requires": requires,
        "extras": list(extras),
    }


def without_self(lines: List[str], package: Dict[str, Any], seen: Set[str]) -> Iterator[str]:
    """Replaces each mention of the project by what its extras need, so that no release is fetched."""
    for line in lines:
        bare = re.sub(r"^(-e|--editable)\s*", "", line)
        is_named = bare[:1].isalnum() and re.match(r"[\w.-]+/", bare) is None
        is_self = is_named and name_of(bare) == name_of(package["name"])
        if not re.match(r"\./?(\[|$)", bare) and not is_self:
            yield line
            continue
        for extra in set(map(name_of, "".join(re.findall(r"\[(.*?)\]", bare)).split(","))) - seen:
            seen.add(extra)
            marker = r"extra\s*==\s*['\"]{}['\"]".format(extra.replace("-", "[-_.]"))
            needs = [re.subn(marker, 'python_version > "0"', each) for each in package["requires"]]
            yield from without_self([text for text, count in needs if count], package, seen)


def with_pip() -> None:
    package = install_project()
    needed = [line for line in package["requires"] if not re.search(r"\bextra\s*==", line)]
    wanted = test_requirements(package["extras"], LISTED)
    listed = list(requirement_lines(["-r requirements.txt", "-r requirements/base.txt"]))
    # The linters and such in a file can decide the versions of what the tests use.
    whole = list(requirement_lines([line for line in LISTED if line.startswith("-r")]))
    if "origin" not in package:
        needed += listed
    elif not needed or not wanted:
        whole += listed
        wanted += [line for line in listed if not NOT_FOR_TESTS.match(name_of(line))]
    # No registry has these, and the project's own list may name them.
    needed += [line for line in listed if re.match(r"(-e\s*|--editable\s*)?(\.+|[\w-]+)/\w", line)]
    needed, wanted, whole = (
        sorted(set(without_self(each, package, {""}))) for each in (needed, wanted, whole)
    )
    rest = [line for line in whole if line not in needed + wanted]
    implied = undeclared(RUNNER, COMMAND)

    stamp = os.path.join(VENV, "installed.json")
    plan = json.dumps([needed, wanted, rest, implied])
    if read(stamp) == plan:
        return
    if read(stamp):
        # A dependency that this version dropped must not linger.
        run(BASE_PYTHON, "-I", "-m", "venv", "--clear", VENV)
        install_project()
    runner = ["pytest"] * ("pytest" in implied and name_of(package["name"]) != "pytest")
    has_all = bool(rest) and install_lines(needed + wanted + rest + runner)
    if not has_all and not install_lines(needed + wanted + runner):
        if not wanted or not install_lines(needed + runner):
            sys.exit(1)
        options = [line for line in wanted if line.startswith("-") and not line.startswith("-e")]
        for line in wanted:
            if line not in options and not install_lines(needed + options + [line]):
                print("going on without", line, file=sys.stderr)
    if not install_lines(missing(implied)):
        sys.exit(1)
    if "origin" in package and own_package().get("name") != package["name"]:
        install_project()  # A test dependency replaced it with a release.
    with open(stamp, "w", encoding="utf-8") as file:
        file.write(plan)


def chosen_extras() -> List[str]:
    extras = [*get(PYPROJECT, "project", "optional-dependencies"), *get(POETRY, "extras")]
    listed = ",".join(re.findall(r"^(?:-e )?\.\[(.*)\]", "\n".join(LISTED), re.M)).split(",")
    named = [extra for extra in extras if extra in listed or "*" in listed]
    return named + (for_tests(extras) or for_developers(extras))


def with_uv() -> None:
    command = ["uv", "sync", "--quiet"]
    command += ["--extra=" + extra for extra in chosen_extras()]
    named = [name for name in GROUPS if "--group " + name in LISTED]
    command += ["--group=" + name for name in named + for_tests(GROUPS)]
    if get(PYPROJECT, "tool", "uv", "workspace"):
        command.append("--all-packages")
    if not succeeds("uv", "python", "find", "--quiet"):
        command += ["--python", BASE_PYTHON]  # The pinned version is not here.
    run(*command)
    for name in missing(undeclared(RUNNER, COMMAND)):
        run("uv", "pip", "install", "--quiet", name)


def with_poetry() -> None:
    command = ["poetry", "install", "--no-interaction", "--no-ansi"]
    command += ["--extras=" + extra for extra in chosen_extras()]
    command += ["--with=" + name for name in for_tests([*get(POETRY, "group"), *GROUPS])]
    stamp = os.path.join(VENV, "installed.lock")
    if read(stamp) not in ("", read("poetry.lock")):
        run(BASE_PYTHON, "-I", "-m", "venv", "--clear", VENV)
    run(*command)
    if not install_lines(missing(undeclared(RUNNER, COMMAND))):
        sys.exit(1)
    with open(stamp, "w", encoding="utf-8") as file:
        file.write(read("poetry.lock"))


{"pip": with_pip, "uv": with_uv, "poetry": with_poetry}[INSTALLER]()
