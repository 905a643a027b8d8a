"""`generate`: print or write programs, compiling none."""

import argparse
import threading
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from fuzz.cli import options
from fuzz.reports import console
from fuzz.runner import Runner, Setup
from fuzz.search.plan import Plan
from fuzz.search.search import Search
from generators import generate
from oracles.target import Device


def configure(parser: argparse.ArgumentParser) -> None:
    options.add(parser, *options.PROGRAM_OPTIONS, "from", "shard")
    parser.set_defaults(programs=None)
    parser.add_argument("--count", type=options.whole_number(1), default=1, metavar="N")
    parser.add_argument(
        "--index", type=options.whole_number(0), default=0, metavar="K", help="the first program"
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="write one file for each program")
    device: dict[str, Any] = options.OPTIONS["device"] | {
        "help": "cuda gives the programs of a campaign on a GPU"
    }
    parser.add_argument("--device", **device)


def main(args: argparse.Namespace, cancel: threading.Event) -> int:
    options.check_origins(args)
    plan = options.plan_from(args)
    seed, (shard, shards) = plan.seed, plan.shard
    indices = range(args.index + (shard - 1 - args.index) % shards, args.index + args.count, shards)
    drawn = (generate(plan.recipe(index, Device(args.device))).source for index in indices)
    sources = _grown(plan, indices, cancel) if plan.origins else drawn
    for index, source in zip(indices, sources, strict=True):
        if args.out:
            console.write_text(args.out / f"program_{seed}_{index:05}.py", source)
        elif args.count > 1 or args.seed is None:
            print(f"# seed {seed}, program {index}\n{source}")
        else:
            print(source, end="")
    if args.out:
        print(f"Wrote {console.plural(len(indices), 'program')} of seed {seed} to {args.out}")
    return 0


def _grown(plan: Plan, indices: range, cancel: threading.Event) -> Iterator[str]:
    """Rewriting runs the cases eagerly, and they may do anything, so that is left to a worker."""
    with Runner(Setup(against="none", jobs=1), cancel) as runner:
        search = Search(runner, replace(plan, programs=len(indices)))
        yield from (search.grown(index).source for index in indices)
