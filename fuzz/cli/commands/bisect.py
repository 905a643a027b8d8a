"""`bisect`: where a failure starts and stops, across builds."""

import argparse
import itertools
import threading
from dataclasses import replace
from typing import Any

from fuzz.cli import options
from fuzz.explain import find_cause
from fuzz.reports import console
from fuzz.runner import Runner
from fuzz.triage.confirm import check_file
from oracles.case import Case, InvalidCase
from oracles.verdict import Verdict


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=options.existing_file, metavar="FILE")
    parser.add_argument(
        "--python",
        dest="pythons",
        type=options.interpreter,
        action="append",
        required=True,
        metavar="PATH",
        help="repeatable, in any order; builds of one version stay in the order given",
    )
    options.add(parser, "device", "patch", "timeout", "memory", "json")
    options.add_script_options(parser)
    parser.set_defaults(python="", against="none", jobs=1)


def main(args: argparse.Namespace, cancel: threading.Event) -> int:
    try:
        Case.read(args.file)
    except InvalidCase as error:
        raise options.UsageError(f"{args.file}: {error}") from None
    judged = [_judge(args, python, cancel) for python in args.pythons]
    results = [result for _, result in sorted(judged, key=lambda pair: pair[0])]
    columns = "torch", "verdict", "stage", "subsystem", "title"
    print(console.table(columns, ([result[column] for column in columns] for result in results)))
    ran = [result for result in results if result["verdict"] not in ("invalid", "skipped")]
    ranges = failing_ranges([(r["torch"], Verdict(r["verdict"]).differs) for r in ran])
    console.write_json(args.json, {"results": results, "ranges": ranges})
    if not ran:
        raise options.UsageError(
            f"{args.file} ran on no build: {console.one_line(results[0]['title'])}"
        )
    print(
        "\n" + "\n".join(map(_sentence, ranges))
        if ranges
        else "\nIt fails on none of these builds."
    )
    return 0


def _judge(
    args: argparse.Namespace, python: str, cancel: threading.Event
) -> tuple[Any, dict[str, Any]]:
    setup = options.setup_from(args)
    with Runner(
        replace(setup, target=replace(setup.target, python=python)), cancel, isolated=True
    ) as runner:
        judgement = check_file(runner, args.file, args.script_arguments, args.calls)
        subsystem = find_cause(runner, judgement).subsystem if judgement.verdict.fails else None
        where = {"path": str(args.file), "python": python, "torch": runner.build.release}
        order = runner.record(judgement.verdict, "").build[0]
        return order, where | judgement.to_json() | {"subsystem": subsystem}


def failing_ranges(builds: list[tuple[str, bool]]) -> list[dict[str, str | None]]:
    """Each run of failing builds, with the passing ones on either side of it."""
    names: list[str | None] = [None, *(name for name, _ in builds), None]
    ranges = []
    for fails, run in itertools.groupby(enumerate(builds, start=1), key=lambda item: item[1][1]):
        first, *_, last = [position for position, _ in run] * 2
        if fails:
            keys = {
                "last_good": first - 1,
                "first_bad": first,
                "last_bad": last,
                "fixed_in": last + 1,
            }
            ranges.append({key: names[position] for key, position in keys.items()})
    return ranges


def _sentence(run: dict[str, str | None]) -> str:
    first, last = run["first_bad"], run["last_bad"]
    span = f"on {first}" if first == last else f"from {first} to {last}"
    start = (
        f"it starts after {run['last_good']}" if run["last_good"] else "no earlier build was given"
    )
    end = f"it is fixed in {run['fixed_in']}" if run["fixed_in"] else "no later build passes"
    return f"Fails {span}: {start}, and {end}."
