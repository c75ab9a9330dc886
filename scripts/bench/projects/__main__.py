"""Compares the tool with published projects' own commands. docs/real-projects.md has the method."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

import choosing
import observing
import reference
import scores
import sources
from comparison import Comparison, compare
from ecosystems import ECOSYSTEMS
from records import HALVES, Project, Unusable
from workbench import Workbench


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--tool", type=Path, help="compare this binary with the references")
    action.add_argument("--prepare", action="store_true", help="only fetch, and run the references")
    action.add_argument("--choose", action="store_true", help="apply the rule and rewrite the list")
    parser.add_argument("--work", type=Path, required=True, help="keep sources and results here")
    parser.add_argument("--half", choices=HALVES)
    parser.add_argument("--ecosystem", choices=ECOSYSTEMS, action="append")
    parser.add_argument("--project", action="append", metavar="NAME")
    return parser.parse_args()


def main() -> int:
    args = arguments()
    bench = Workbench(args.work.resolve())
    ecosystems = args.ecosystem or list(ECOSYSTEMS)
    if args.choose:
        choosing.choose(bench, ecosystems)
        return 0
    projects = [
        project
        for project in choosing.load()
        if project.ecosystem in ecosystems
        and args.half in (None, project.half)
        and project.name in (args.project or [project.name])
    ]
    if not projects:
        raise SystemExit("No project on the list fits those options.")
    try:
        # Fetching installs Debian's libraries, which all have to be there before any test runs.
        for project in projects:
            sources.fetch(bench, project)
        references = {}
        for project in projects:
            references[project] = reference.results(bench, project)
    except Unusable as reason:
        raise SystemExit(f"{project.name} has no reference: {reason}") from None
    if args.prepare:
        return 0
    results: dict[Project, Comparison] = {}
    for project, expected in references.items():
        ours = observing.results(bench.work, args.tool.resolve(), project)
        results[project] = compare(expected, ours)
        scores.print_project(project, expected, results[project])
    scores.print_shares(results)
    return 0 if all(result.is_proper for result in results.values()) else 1


sys.exit(main())
