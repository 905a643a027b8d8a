"""`generate`: print or write programs, running none."""

import argparse
import threading
from pathlib import Path
from typing import Any

from fuzz.cli import options
from fuzz.reports import console
from generators import generate
from oracles.target import Device


def configure(parser: argparse.ArgumentParser) -> None:
    options.add(parser, *options.PROGRAM_OPTIONS, "shard")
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
    plan = options.plan_from(args)
    seed, (shard, shards) = plan.seed, plan.shard
    indices = range(args.index + (shard - 1 - args.index) % shards, args.index + args.count, shards)
    for index in indices:
        source = generate(plan.recipe(index, Device(args.device))).source
        if args.out:
            console.write_text(args.out / f"program_{seed}_{index:05}.py", source)
        elif args.count > 1 or args.seed is None:
            print(f"# seed {seed}, program {index}\n{source}")
        else:
            print(source, end="")
    if args.out:
        print(f"Wrote {console.plural(len(indices), 'program')} of seed {seed} to {args.out}")
    return 0
