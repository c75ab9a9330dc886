"""Reads what a Python project says its tests need, wherever it says so."""

import ast
import configparser
import glob
import json
import os
import re
import sys
from typing import Any, Dict, Iterator, List

try:
    import tomllib
except ImportError:
    from pip._vendor import tomli as tomllib  # type: ignore

FOR_TESTS = re.compile(r"(^|[-_./])(unit|py)?test(s|ing)?($|[-_./])")
FOR_DEVELOPERS = re.compile(r"(^|[-_./])(dev|develop|development|ci)($|[-_./])")
OTHER_WORK = re.compile(r"doc|lint|typ|mypy|min|integration|e2e|bench|downstream|py2")
NOT_FOR_TESTS = re.compile(
    r"(black|bump.*|codecov|coveralls|flake8.*|furo|ipython|isort|jupyter.*|mkdocs.*|mypy|nox|"
    r"pre.commit.*|pylint|pyright|ruff|sphinx.*|tox.*|twine|types-.*)$"
)
# What pytest's settings or the tests themselves show a need for.
PLUGINS = {
    r"--cov\b|--no-cov": "pytest-cov",
    r"(^|[\s\"'])-n ?(auto|logical|\d)|--numprocesses|--dist\b": "pytest-xdist",
    r"--timeout|^timeout\s*=": "pytest-timeout",
    r"asyncio[-_]mode": "pytest-asyncio",
    r"--benchmark-": "pytest-benchmark",
    r"--reruns": "pytest-rerunfailures",
    r"--(disable|enable)-socket": "pytest-socket",
    r"\bDJANGO_SETTINGS_MODULE|--ds\b": "pytest-django",
}
HELPERS = {
    r"^(import|from) hypothesis": "hypothesis",
    r"^(import|from) freezegun": "freezegun",
    r"^(import|from) mock\b": "mock",
    r"^(import|from) pytest\b": "pytest",
    r"def test.*\bmocker\b": "pytest-mock",
    r"pytest\.mark\.asyncio": "pytest-asyncio",
    r"pytest\.mark\.django_db": "pytest-django",
}


def read(path: str) -> str:
    try:
        with open(path, "rb") as file:
            data = file.read()
    except OSError:
        return ""
    is_utf16 = data[:2] in (b"\xff\xfe", b"\xfe\xff")
    return data.decode("utf-16" if is_utf16 else "utf-8-sig", "replace").replace("\r\n", "\n")


def ini(text: str) -> Dict[str, Dict[str, str]]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(text)
    except configparser.Error:
        pass
    return {name: dict(parser[name]) for name in parser.sections()}


def get(table: Any, *keys: str) -> Any:
    for key in keys:
        table = table.get(key, {}) if isinstance(table, dict) else {}
    return table


def name_of(requirement: str) -> str:
    return re.sub(r"[_.]", "-", re.split(r"[^\w.-]", requirement.strip())[0].lower())


def for_tests(names: Any) -> List[str]:
    return [name for name in names if FOR_TESTS.search(name) and not OTHER_WORK.search(name)]


def for_developers(names: Any) -> List[str]:
    return [name for name in names if FOR_DEVELOPERS.search(name) and not OTHER_WORK.search(name)]


PYPROJECT = tomllib.loads(read("pyproject.toml"))
SETUP_CFG = ini(read("setup.cfg"))
GROUPS = get(PYPROJECT, "dependency-groups")
POETRY = get(PYPROJECT, "tool", "poetry")


def requirement_lines(lines: List[str], directory: str = ".", depth: int = 0) -> Iterator[str]:
    """Follows `-r`, so that each requirement can be tried alone."""
    for line in lines:
        line = re.sub(r"(^|\s)#.*|\s--hash[= ]\S+", "", line).strip()
        included = re.match(r"(-r|--requirement|-c|--constraint)[\s=]*(\S+)$", line)
        if included:
            path = os.path.join(directory, included.group(2))
            if "-c" in included.group(1):
                yield from ["-c " + json.dumps(os.path.abspath(path))] * os.path.exists(path)
            elif depth < 10:
                inner = read(path).replace("\\\n", " ").splitlines()
                yield from requirement_lines(inner, os.path.dirname(path), depth + 1)
        elif line:
            yield line


def group(name: str, depth: int = 0) -> Iterator[str]:
    for entry in GROUPS.get(name, []):
        if isinstance(entry, str):
            yield entry
        elif depth < 10:
            yield from group(entry.get("include-group", ""), depth + 1)


def from_poetry(table: Dict[str, Any]) -> Iterator[str]:
    for name, entry in table.items():
        version = entry.get("version", "") if isinstance(entry, dict) else entry
        version = version.strip() if isinstance(version, str) and "|" not in version else ""
        numbers = re.findall(r"\d+", version)
        if version[:1] in ("^", "~") and version[:2] != "~=" and numbers:
            fixed = 2 if version[0] == "~" or numbers[0] == "0" else 1
            version = ">={},=={}.*".format(version[1:], ".".join(numbers[:fixed]))
        elif version[:1].isdigit():
            version = "==" + version
        extras = "[{}]".format(",".join(get(entry, "extras"))) if get(entry, "extras") else ""
        if name != "python" and not get(entry, "optional"):
            yield name + extras + ("" if version == "*" else version)


def for_this_python(needs: Dict[str, List[str]]) -> List[str]:
    """Each list of `needs` holds from the release of Python 3 that is its key."""
    releases = [release for release in map(int, needs) if release <= max(sys.version_info[1], 7)]
    return needs[str(max(releases))] if releases else []


def test_sources() -> str:
    sources = glob.glob("test*/**/*.py", recursive=True) + glob.glob("test*.py")
    return "\n".join(map(read, sources))


def as_requirements(listed: List[str], extras: List[str]) -> List[str]:
    """What CI, tox or nox installs, less the linters and the like that no test mentions."""
    lines = []
    for line in listed:
        if line.startswith("--group "):
            lines += group(line.split()[1])
        else:
            lines.append(line.replace("[*]", "[{}]".format(",".join(extras))))
    tests = test_sources().lower()

    def is_needed(name: str) -> bool:
        return not NOT_FOR_TESTS.match(name) or name.replace("-", "_") in tests

    return [line for line in requirement_lines(lines) if is_needed(name_of(line))]


def tests_require() -> List[str]:
    found = (get(SETUP_CFG, "options", "tests_require") or "").splitlines()
    try:
        nodes = list(ast.walk(ast.parse(read("setup.py"))))
    except SyntaxError:
        return found
    named = {getattr(n.targets[0], "id", ""): n.value for n in nodes if isinstance(n, ast.Assign)}
    for node in nodes:
        if isinstance(node, ast.keyword) and node.arg == "tests_require":
            value = named.get(getattr(node.value, "id", "?"), node.value)
            found += [x.value for x in getattr(value, "elts", []) if isinstance(x, ast.Constant)]
    return found


def declared(choose: Any, extras: List[str]) -> List[str]:
    """The requirements in every extra, group and file whose name `choose` picks."""
    patterns = ["*req*.txt", "requirements*/*.txt", "test*/*requirements*.txt", "ci/*req*.txt"]
    files = sorted({path for pattern in patterns for path in glob.glob(pattern)})
    lines = [".[{}]".format(extra) for extra in choose(extras)]
    lines += ["-r " + path for path in choose(files)]
    lines += [line for name in choose(GROUPS) for line in group(name)]
    poetry = {name: get(table, "dependencies") for name, table in get(POETRY, "group").items()}
    poetry["old-dev"] = get(POETRY, "dev-dependencies")
    lines += [line for name in choose(poetry) for line in from_poetry(poetry[name])]
    others = dict(get(PYPROJECT, "tool", "pdm", "dev-dependencies"))
    others["uv-dev"] = get(PYPROJECT, "tool", "uv", "dev-dependencies")
    for name, env in get(PYPROJECT, "tool", "hatch", "envs").items():
        features = [".[{}]".format(feature) for feature in get(env, "features")]
        needs = [*get(env, "dependencies"), *get(env, "extra-dependencies"), *features]
        others["hatch-dev" if name == "default" else name] = needs
    return lines + [line for name in choose(others) for line in others[name]]


def test_requirements(extras: List[str], listed: List[str]) -> List[str]:
    lines = declared(for_tests, extras) + as_requirements(listed, extras) + tests_require()
    lines = list(requirement_lines(lines))
    if not any(name_of(line).startswith("pytest") or line.startswith(".[") for line in lines):
        wider = requirement_lines(declared(for_developers, extras))
        lines += [line for line in wider if not NOT_FOR_TESTS.match(name_of(line))]
    return lines


def undeclared(runner: str, command: str) -> List[str]:
    """The runner, and the plugins and helpers that are plainly in use."""
    sections = [ini(read(name)) for name in ("pytest.ini", ".pytest.ini", "tox.ini", "setup.cfg")]
    tables = [get(each, name) for each in sections for name in ("pytest", "tool:pytest")]
    tables += [get(PYPROJECT, "tool", "pytest"), get(PYPROJECT, "tool", "pytest", "ini_options")]
    settings = "\n".join("{} = {}".format(*pair) for table in tables for pair in table.items())
    tests = test_sources()
    names = [name for sign, name in HELPERS.items() if re.search(sign, tests, re.M)]
    names += ["django"] * (runner == "django")
    if runner == "pytest" or "pytest" in command:
        settings += "\n" + command
        names += [name for sign, name in PLUGINS.items() if re.search(sign, settings, re.M | re.I)]
        required = " ".join(str(table.get("required_plugins", "")) for table in tables)
        names += ["pytest"] + re.findall(r"pytest-[\w-]+", required)
    return names
