"""Orders each ecosystem's candidates. It reads Debian's indexes and asks no other registry."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

from debian import Debian
from ecosystems import ECOSYSTEMS

LARGEST_ARCHIVE_BYTES = 1_000_000


@dataclass(frozen=True)
class Candidate:
    name: str
    debian_version: str
    homepage: str


def rank(debian: Debian) -> dict[str, list[Candidate]]:
    """Most build-depended-on first, and by name among equals."""
    ecosystem_of = {
        binary: ecosystem
        for source in debian.sources.values()
        if 0 < source.archive_bytes <= LARGEST_ARCHIVE_BYTES
        for binary in source.binaries
        if (ecosystem := ecosystem_of_package(binary))
    }
    source_of = {
        binary: source.name for source in debian.sources.values() for binary in source.binaries
    }
    dependents: Counter[tuple[str, str]] = Counter()
    for source in debian.sources.values():
        needs = {n if n in source_of else debian.providers.get(n, n) for n in source.build_depends}
        dependents.update({(ecosystem_of[n], source_of[n]) for n in needs if n in ecosystem_of})

    source_files: dict[str, list[str]] = {name: [] for _, name in dependents}
    for name, path in debian.contents("Contents-dsc"):
        if name in source_files and not path.startswith(("debian/", ".pc/")):
            source_files[name].append(path)
    registry_names: dict[tuple[str, str], set[str]] = defaultdict(set)
    for binary, path in debian.contents("Contents-deb"):
        if ecosystem := ecosystem_of.get(binary):
            pattern = ECOSYSTEMS[ecosystem].installed_metadata
            if pattern and (match := re.fullmatch(pattern, path)):
                registry_names[ecosystem, source_of[binary]].add(match[1])

    ranked: dict[str, list[Candidate]] = {ecosystem: [] for ecosystem in ECOSYSTEMS}
    for ecosystem, name in sorted(dependents, key=lambda key: (-dependents[key], key)):
        rules, source = ECOSYSTEMS[ecosystem], debian.sources[name]
        names = registry_names[ecosystem, name] if rules.installed_metadata else {name}
        if len(names) == 1 and rules.has_tests(source_files[name]):
            ranked[ecosystem].append(Candidate(min(names), source.version, source.homepage))
    return ranked


def ecosystem_of_package(binary: str) -> str | None:
    matches = (name for name, it in ECOSYSTEMS.items() if re.fullmatch(it.debian_package, binary))
    return next(matches, None)
