"""Installs the project in this directory, and what its tests need, into $VIRTUAL_ENV.

Arguments: the installer (pip, uv or poetry), the runner, and the test command.
"""

import ast
import configparser
import glob
import json
import os
import re
import shutil
import subprocess
import sys
from typing import Any, Dict, Iterator, List, Set

try:
    import tomllib
except ImportError:
    from pip._vendor import tomli as tomllib  # type: ignore

INSTALLER, RUNNER, COMMAND = sys.argv[1:4]
VENV = os.environ["VIRTUAL_ENV"]
PYTHON = os.path.join(VENV, "bin", "python")
PIP = [PYTHON, "-m", "pip", "install", "--quiet"]
FOR_TESTS = re.compile(r"(^|[-_./])(unit|py)?test(s|ing)?($|[-_./])")
FOR_DEVELOPERS = re.compile(r"(^|[-_./])(dev|develop|development|ci)($|[-_./])")
OTHER_WORK = re.compile(r"doc|lint|typ|mypy|min|integration|e2e|bench|downstream|py2")
NOT_FOR_TESTS = re.compile(
    r"(black|bump.*|codecov|coveralls|flake8.*|furo|ipython|isort|jupyter.*|mkdocs.*|mypy|nox|"
    r"pre.commit|pylint|pyright|ruff|sphinx.*|tox.*|twine|types-.*)$"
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
    r"^DJANGO_SETTINGS_MODULE|--ds\b": "pytest-django",
}
HELPERS = {
    r"^(import|from) hypothesis": "hypothesis",
    r"^(import|from) freezegun": "freezegun",
    r"^(import|from) mock\b": "mock",
    r"^(import|from) pytest\b": "pytest",
    r"def test.*\bmocker\b": "pytest-mock",
    r"pytest\.mark\.asyncio": "pytest-asyncio",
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


def succeeds(*command: str) -> bool:
    return subprocess.call(command, stdin=subprocess.DEVNULL) == 0


def run(*command: str) -> None:
    if not succeeds(*command):
        sys.exit(1)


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


def tox_setting(key: str) -> List[str]:
    """What tox's default environment has under `key`, for this Python."""
    tox = get(PYPROJECT, "tool", "tox")
    sections = {**SETUP_CFG, **ini(tox.get("legacy_tox_ini", "")), **ini(read("tox.ini"))}
    table = get(tomllib.loads(read("tox.toml")) or tox, "env_run_base", key)
    text = "\n".join([get(sections, "testenv", key) or ""] + [x for x in table if isinstance(x, str)])
    text = re.sub(r"\{\[(.+?)\](\w+)\}", lambda at: get(sections, *at.groups()) or "", text)
    version = "{}{}".format(*sys.version_info)
    factors = {"py", "py3", "py" + version, "{}.{}".format(*sys.version_info), "test", "tests"}
    values = []
    for line in re.sub(r"\{(toxinidir|tox_root)\}", ".", text).replace("{/}", "/").splitlines():
        condition = re.match(r"([\w!{},.-]+):\s+(.*)", line)
        if condition:
            either = [each.split("-") for each in condition.group(1).split(",")]
            holds = any(all((f.lstrip("!") in factors) != f.startswith("!") for f in each) for each in either)
            line = condition.group(2) if holds else ""
        if line.strip() and "{" not in line:
            values += [line.strip()] if key == "deps" else line.replace(",", " ").split()
    return values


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


def test_requirements(extras: List[str]) -> List[str]:
    lines = declared(for_tests, extras) + tox_setting("deps") + tests_require()
    lines += [".[{}]".format(extra) for extra in tox_setting("extras")]
    lines += [line for name in tox_setting("dependency_groups") for line in group(name)]
    lines = list(requirement_lines(lines))
    if not any(name_of(line).startswith("pytest") or line.startswith(".[") for line in lines):
        wider = requirement_lines(declared(for_developers, extras))
        lines += [line for line in wider if not NOT_FOR_TESTS.match(name_of(line))]
    return lines


def undeclared() -> List[str]:
    """The runner, and the plugins and helpers that are plainly in use."""
    sections = [ini(read(name)) for name in ("pytest.ini", ".pytest.ini", "tox.ini", "setup.cfg")]
    tables = [get(each, name) for each in sections for name in ("pytest", "tool:pytest")]
    tables += [get(PYPROJECT, "tool", "pytest"), get(PYPROJECT, "tool", "pytest", "ini_options")]
    settings = "\n".join("{} = {}".format(*pair) for table in tables for pair in table.items())
    sources = glob.glob("test*/**/*.py", recursive=True) + glob.glob("test*.py")
    tests = "\n".join(map(read, sources))
    names = [name for sign, name in HELPERS.items() if re.search(sign, tests, re.M)]
    if RUNNER == "pytest" or "pytest" in COMMAND:
        settings += "\n" + COMMAND
        names += [name for sign, name in PLUGINS.items() if re.search(sign, settings, re.M | re.I)]
        required = " ".join(str(table.get("required_plugins", "")) for table in tables)
        names += ["pytest"] + re.findall(r"pytest-[\w-]+", required)
    return names


def installed() -> List[Dict[str, Any]]:
    """Asks the environment's own Python, which may not be this one."""
    script = """if True:
        import json, sysconfig
        from importlib.metadata import distributions
        print(json.dumps([{"name": d.metadata["Name"], "requires": d.requires or [],
            "extras": d.metadata.get_all("Provides-Extra") or [],
            "origin": json.loads(d.read_text("direct_url.json") or "{}")} for d in distributions()]))
    """
    return json.loads(subprocess.check_output([PYTHON, "-c", script]))


def own_package() -> Dict[str, Any]:
    editable = [each for each in installed() if get(each, "origin", "dir_info", "editable")]
    return min(editable, key=lambda each: (len(each["origin"]["url"]), each["name"]), default={})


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
    return own_package() or {"name": table.get("name", "."), "requires": requires, "extras": list(extras)}


def without_self(lines: List[str], package: Dict[str, Any], seen: Set[str]) -> Iterator[str]:
    """Replaces each mention of the project by what its extras need, so that no release is fetched."""
    for line in lines:
        bare = re.sub(r"^(-e|--editable)\s*", "", line)
        if not re.match(r"\./?(\[|$)", bare) and name_of(bare) != name_of(package["name"]):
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
    wanted = test_requirements(package["extras"])
    listed = list(requirement_lines(["-r requirements.txt", "-r requirements/base.txt"]))
    if "origin" not in package:
        needed += listed
    elif not needed or not wanted:
        wanted += [line for line in listed if not NOT_FOR_TESTS.match(name_of(line))]
    needed, wanted = (sorted(set(without_self(each, package, {""}))) for each in (needed, wanted))
    implied = undeclared()

    stamp, plan = os.path.join(VENV, "installed.json"), json.dumps([needed, wanted, implied])
    if read(stamp) == plan:
        return
    if read(stamp):
        # A dependency that this version dropped must not linger.
        run(sys.executable, "-m", "venv", "--clear", VENV)
        install_project()
    runner = ["pytest"] * ("pytest" in implied and name_of(package["name"]) != "pytest")
    if not install_lines(needed + wanted + runner):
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


def tool(name: str) -> str:
    """Installs it apart from the project if the guest has none."""
    home = os.path.join(os.environ["OBSERVE_STATE"], "python-tools")
    if not shutil.which(name) or not succeeds(name, "--version"):
        run(sys.executable, "-m", "venv", home)
        run(os.path.join(home, "bin", "python"), "-m", "pip", "install", "--quiet", name)
        os.symlink(os.path.join(home, "bin", name), os.path.join(os.environ["OBSERVE_STATE"], "bin", name))
    return name


def chosen_extras() -> List[str]:
    extras = [*get(PYPROJECT, "project", "optional-dependencies"), *get(POETRY, "extras")]
    named = [extra for extra in tox_setting("extras") if extra in extras]
    return named + (for_tests(extras) or for_developers(extras))


def with_uv() -> None:
    command = [tool("uv"), "sync", "--quiet"]
    command += ["--extra=" + extra for extra in chosen_extras()]
    command += ["--group=" + name for name in for_tests(GROUPS)]
    if get(PYPROJECT, "tool", "uv", "workspace"):
        command.append("--all-packages")
    if not succeeds("uv", "python", "find", "--quiet"):
        command += ["--python", sys.executable]  # The pinned version is not here.
    run(*command)
    for name in missing(undeclared()):
        run("uv", "pip", "install", "--quiet", name)


def with_poetry() -> None:
    command = [tool("poetry"), "install", "--no-interaction", "--no-ansi"]
    command += ["--extras=" + extra for extra in chosen_extras()]
    command += ["--with=" + name for name in for_tests([*get(POETRY, "group"), *GROUPS])]
    stamp = os.path.join(VENV, "installed.lock")
    if read(stamp) not in ("", read("poetry.lock")):
        run(sys.executable, "-m", "venv", "--clear", VENV)
    run(*command)
    if not install_lines(missing(undeclared())):
        sys.exit(1)
    with open(stamp, "w", encoding="utf-8") as file:
        file.write(read("poetry.lock"))


{"pip": with_pip, "uv": with_uv, "poetry": with_poetry}[INSTALLER]()
