"""The rule that chooses the projects, and the list of its choice. No step runs the tool."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import astuple, replace
from pathlib import Path

import reference
import sources
from debian import debian
from ecosystems import ECOSYSTEMS
from ecosystems.description import text_of
from ranking import Candidate, rank
from records import HALVES, Project, Unusable
from workbench import Workbench

LIST = Path(__file__).with_name("chosen.tsv")
PER_ECOSYSTEM = 7
PER_OWNER = 2
# Keeps a change in a registry from turning the choice into a crawl.
MOST_TRIED = {"registry": 30, "debian": 70}
PROCESSOR_SECONDS = 40
FORGE_ACCOUNT = re.compile(r"(?:github\.com|gitlab\.com|golang\.org)[/:](?!sponsors)([\w-]+)")


def load() -> list[Project]:
    lines = LIST.read_text().splitlines() if LIST.exists() else []
    return [Project(*line.split("\t")) for line in lines]


def choose(bench: Workbench, ecosystems: list[str]) -> None:
    ranked = rank(debian(bench.work))
    for ecosystem in ecosystems:
        # Every other ecosystem starts with the held-out half, so that the halves are equal.
        first = list(ECOSYSTEMS).index(ecosystem)
        chosen = [
            replace(project, half=HALVES[place % 2])
            for place, project in enumerate(eligible(bench, ecosystem, ranked[ecosystem]), first)
        ]
        projects = [project for project in load() if project.ecosystem != ecosystem] + chosen
        projects.sort(key=lambda project: project.ecosystem)
        LIST.write_text("".join("\t".join(astuple(project)) + "\n" for project in projects))


def eligible(bench: Workbench, ecosystem: str, candidates: list[Candidate]) -> Iterator[Project]:
    owners: Counter[str] = Counter()
    origin = "registry" if ECOSYSTEMS[ecosystem].installed_metadata else "debian"
    for candidate in candidates[: MOST_TRIED[origin]]:
        if owners.total() == PER_ECOSYSTEM:
            return
        version = candidate.debian_version if origin == "debian" else ""
        try:
            project = sources.fetch(bench, Project(ecosystem, candidate.name, version))
            owner = owner_of(candidate, sources.repository(bench, project))
            if owners[owner] == PER_OWNER:
                raise Unusable(f"{owner} has enough projects")
            run = reference.results(bench, project, PROCESSOR_SECONDS)
        except Unusable as reason:
            print(f"{ecosystem} {candidate.name}: not eligible, {reason}", flush=True)
            continue
        print(f"{ecosystem} {project.name} {project.version}: {len(run.tests)} tests", flush=True)
        owners[owner] += 1
        yield project


def owner_of(candidate: Candidate, tree: Path) -> str:
    """The account on a forge that its metadata names, or else its home page."""
    metadata = text_of(tree, "Cargo.toml", "package.json", "PKG-INFO", "go.mod")
    account = FORGE_ACCOUNT.search(f"{metadata}\n{candidate.homepage}")
    return account[1].lower() if account else candidate.homepage or candidate.name
