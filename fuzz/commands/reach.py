"""`reach`: which guard kinds, function-variable classes and lines of Dynamo programs reach."""

import argparse
import collections
import threading
from dataclasses import replace

from fuzz import checking, console, options
from fuzz.lab import Lab
from fuzz.reports.text import markdown_table
from fuzz.steering import Plan
from generators import FAMILIES, generate
from oracles.case import Case


def configure(parser: argparse.ArgumentParser) -> None:
    options.add(parser, "seed", "programs", "focus", "json", *options.TARGET_OPTIONS)
    parser.set_defaults(seed=0, programs=2000)


def main(args: argparse.Namespace, cancel: threading.Event) -> int:
    with Lab(replace(options.setup_from(args), against="none", coverage=True), cancel) as lab:

        def reached_by(index: int) -> tuple[str, ...]:
            recipe = Plan(args.seed, focus=args.focus or FAMILIES).recipe(index, lab.build.device)
            return lab.run(Case.parse(generate(recipe).source)).reached

        print(f"{lab.description}: {args.programs:,} programs of seed {args.seed}\n")
        reached = set[str]().union(*checking.in_parallel(lab, reached_by, range(args.programs)))
        everything = lab.coverage_points()
    parts: dict[str, dict[str, list[str]]] = collections.defaultdict(
        lambda: {"reached": [], "missed": []}
    )
    for point in everything:
        part, _, name = point.partition(":")
        parts[part]["reached" if point in reached else "missed"].append(name)
    titles = {"guard": "guard kinds", "class": "function-variable classes"}
    rows = []
    for part, names in parts.items():
        hit, total = len(names["reached"]), len(names["reached"]) + len(names["missed"])
        listed = [", ".join(names[key]) if part in titles else "" for key in names]
        rows.append(
            [
                titles.get(part, f"lines of `{part}`"),
                f"{hit} of {total} ({hit / total:.0%})",
                *listed,
            ]
        )
    print(markdown_table(("", "count", "reached", "missed"), rows, escape=False))
    if len(parts) == len(titles):
        console.warn("line coverage needs Python 3.12 or newer in the target")
    console.write_json(args.json, parts)
    return 0
