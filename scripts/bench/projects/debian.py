"""Debian's indexes and packages, through apt. The machine's own lists are left alone."""

from __future__ import annotations

import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from records import Unusable

SETTINGS = """
Dir::Etc::SourceList "{home}/parts/main.list";
Dir::Etc::SourceParts "{home}/parts";
Dir::State::Lists "{home}/lists";
Dir::Cache "{home}/cache";
Acquire::IndexTargets::deb::Contents-deb {{
  MetaKey "$(COMPONENT)/Contents-$(ARCHITECTURE)";
  ShortDescription "Contents"; Description "Contents"; KeepCompressed "true";
}};
Acquire::IndexTargets::deb-src::Contents-dsc {{
  MetaKey "$(COMPONENT)/Contents-source";
  ShortDescription "Contents"; Description "Contents"; KeepCompressed "true";
}};
"""
RELEASE = "bookworm"
UPSTREAM_ARCHIVE = r"\S+\.orig\.tar\.(?:gz|xz|bz2)"


@dataclass(frozen=True)
class Source:
    name: str
    version: str
    binaries: list[str]
    build_depends: list[str]
    homepage: str
    archive_bytes: int


class Debian:
    def __init__(self, home: Path) -> None:
        self.settings = home / "apt.conf"
        if self.settings.exists():
            return
        for name in ("parts", "lists/partial", "cache"):
            (home / name).mkdir(parents=True, exist_ok=True)
        for path in Path("/etc/apt/sources.list.d").glob("*.sources"):
            text = re.sub(r"(?m)^Types:.*", "Types: deb deb-src", path.read_text())
            (home / "parts" / path.name).write_text(text)
        one_line_style = Path("/etc/apt/sources.list")
        text = one_line_style.read_text() if one_line_style.exists() else ""
        (home / "parts/main.list").write_text(re.sub(r"(?m)^deb (.*)", r"\g<0>\ndeb-src \1", text))
        draft = home / "draft.conf"
        draft.write_text(SETTINGS.format(home=home))
        subprocess.run(["apt-get", "-qq", "-c", draft, "update"], check=True)
        draft.rename(self.settings)

    def apt(self, cwd: Path, *arguments: str) -> str:
        command = ["apt-get", "-c", str(self.settings), *arguments]
        done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
        if done.returncode != 0:
            errors = [line for line in done.stderr.splitlines() if line.startswith("E: ")]
            raise Unusable(f"apt-get {arguments[0]} failed: {' '.join(errors)}")
        return done.stdout

    def index_lines(self, kind: str) -> Iterator[str]:
        which = (f"Created-By: {kind}", f"Codename: {RELEASE}", "Component: main")
        for path in self.apt(Path("/"), "indextargets", "--format", "$(FILENAME)", *which).split():
            command = ["/usr/lib/apt/apt-helper", "cat-file", path]
            with subprocess.Popen(command, stdout=subprocess.PIPE, errors="replace") as reader:
                yield from reader.stdout or ()

    def paragraphs(self, kind: str) -> Iterator[dict[str, str]]:
        for paragraph in "".join(self.index_lines(kind)).strip().split("\n\n"):
            lines = paragraph.replace("\n ", " ").split("\n")
            yield {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}

    def contents(self, kind: str) -> Iterator[tuple[str, str]]:
        """Each package with each of its files."""
        for line in self.index_lines(kind):
            path, packages = line.rsplit(None, 1)
            for package in packages.split(","):
                yield package.rpartition("/")[2], path

    @cached_property
    def sources(self) -> dict[str, Source]:
        found = {}
        for fields in self.paragraphs("Sources"):
            if "Extra-Source-Only" in fields:
                continue
            size = re.search(rf"(\d+) {UPSTREAM_ARCHIVE}", fields["Files"])
            needs = (fields.get(f"Build-Depends{kind}", "") for kind in ("", "-Indep", "-Arch"))
            found[fields["Package"]] = Source(
                name=fields["Package"],
                version=fields["Version"],
                binaries=package_names(fields["Binary"]),
                build_depends=package_names(",".join(needs)),
                homepage=fields.get("Homepage", ""),
                archive_bytes=int(size[1]) if size else 0,
            )
        return found

    @cached_property
    def providers(self) -> dict[str, str]:
        """The real package behind each virtual one."""
        return {
            virtual: fields["Package"]
            for fields in self.paragraphs("Packages")
            for virtual in package_names(fields.get("Provides", ""))
        }

    def upstream_archive(self, name: str, version: str, scratch: Path) -> Path:
        """As its authors released it, without Debian's patches."""
        options = ("--download-only", "--tar-only", "--only-source")
        self.apt(scratch, "source", *options, f"{name}={version}")
        return next(path for path in scratch.iterdir() if re.fullmatch(UPSTREAM_ARCHIVE, path.name))

    def build_depends(self, name: str, pattern: str) -> list[str]:
        return [need for need in self.sources[name].build_depends if re.fullmatch(pattern, need)]

    def install(self, packages: list[str]) -> None:
        """On the machine itself, so that both sides find them."""
        if packages:
            options = ("--yes", "--no-install-recommends", "--no-remove", "--no-upgrade")
            self.apt(Path("/"), "install", *options, "-oDPkg::Lock::Timeout=300", *packages)


def package_names(relations: str) -> list[str]:
    """The first of each set of alternatives."""
    return re.findall(r"(?:^|,)\s*([a-z0-9][a-z0-9+.-]*)", relations)


@cache
def debian(work: Path) -> Debian:
    return Debian(work / "apt")
