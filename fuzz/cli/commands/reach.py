"""`reach`: what a campaign reaches in the compiler, and how sound its programs are."""

import argparse
import collections
import tempfile
import threading
from dataclasses import replace
from pathlib import Path

from corpus import Corpus
from fuzz.campaign.campaign import Campaign
from fuzz.campaign.tally import Tally
from fuzz.cli import options
from fuzz.reports import console, markdown
from fuzz.runner import Runner

_TITLES = {"guard": "guard kinds", "class": "function-variable classes"}
_TABLES = {
    "lowering": "lowerings of operators that survive tracing",
    "any-lowering": "all of Inductor's own lowerings",
    "decomposition": "decompositions",
    "pattern": "pattern-matcher passes",
}
"""What these miss is too much to print, and is in the JSON."""

Parts = dict[str, dict[str, list[str]]]
"""For guards, classes, each table and each file: the names or lines `reached` and `missed`."""


def configure(parser: argparse.ArgumentParser) -> None:
    options.add(parser, "programs", *options.PROGRAM_OPTIONS, "json", *options.TARGET_OPTIONS)
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--corpus", type=Path, metavar="DIR", help="keep the findings here")
    either.add_argument("--no-triage", action="store_true", help="only count the failures")
    parser.set_defaults(seed=0, programs=2000, shard=(1, 1))


def main(args: argparse.Namespace, cancel: threading.Event) -> int:
    setup, progress = replace(options.setup_from(args), coverage=True), console.Progress()
    with Runner(setup, cancel) as runner, tempfile.TemporaryDirectory() as scratch:
        print(f"{runner.description}: {args.programs:,} programs of seed {args.seed}")
        everything = runner.coverage_points()
        corpus = Corpus(args.corpus or Path(scratch))
        plan = options.plan_from(args)
        campaign = Campaign(runner, corpus, plan, triage=not args.no_triage, minimize=False)
        campaign.run(
            lambda c: progress.status(c.seconds, console.plural(c.tally.programs, "program"))
        )
    parts: Parts = collections.defaultdict(lambda: {"reached": [], "missed": []})
    for point in everything:
        part, _, name = point.partition(":")
        parts[part]["reached" if point in campaign.tally.reached else "missed"].append(name)
    operators = (point for point in campaign.tally.reached if point.startswith("operator:"))
    parts["operator"]["reached"] = sorted(point.partition(":")[2] for point in operators)
    rows = _program_rows(campaign.tally) + _coverage_rows(parts)
    progress.say("\n" + markdown.table(("", "count", "missed"), rows, escape=False))
    for part, title in _TITLES.items():
        print(f"\nReached {title}: {', '.join(parts[part]['reached'])}")
    print(f"\nPasses that matched: {', '.join(parts['pattern']['reached'])}")
    if not any(part.endswith(".py") for part in parts):
        console.warn("line coverage needs Python 3.12 or newer in the target")
    console.write_json(args.json, campaign.to_json() | {"reach": parts})
    return 0


def _share(count: int, total: int) -> str:
    return f"{count:,} of {total:,} ({count / max(total, 1):.1%})"


def _program_rows(tally: Tally) -> list[list[str]]:
    unbroken = tally.programs - tally.counts["unplanned_graph_breaks"]
    counts = {
        "valid programs": tally.programs - tally.verdicts["invalid"],
        "distinct programs": len(set(tally.digests.values())),
        "with no unplanned graph break": unbroken,
        "with a kernel, a hook, an `.item()` float and a wrapper": tally.counts["mixed"],
    }
    return [[name, _share(count, tally.programs), ""] for name, count in counts.items()]


def _coverage_rows(parts: Parts) -> list[list[str]]:
    return [
        [
            (_TITLES | _TABLES).get(part, f"lines of `{part}`"),
            _share(len(names["reached"]), len(names["reached"]) + len(names["missed"])),
            ", ".join(names["missed"]) if part in _TITLES else "",
        ]
        for part, names in parts.items()
        if part != "operator"
    ] + [["functions and methods in graphs", f"{len(parts['operator']['reached']):,}", ""]]
