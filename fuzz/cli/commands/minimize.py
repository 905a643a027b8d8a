"""`minimize`: shrink one file, or finish what campaigns have left in a corpus."""

import argparse
import contextlib
import math
import threading
import time
from pathlib import Path

from corpus import Entry
from fuzz.campaign.pipeline import Pipeline
from fuzz.campaign.policy import Policy
from fuzz.campaign.resume import resume
from fuzz.cli import options
from fuzz.cli.lookup import Lookup
from fuzz.reduce.graph import GraphReduction, is_model, reduced_graph
from fuzz.reduce.reduce import reduce, verify
from fuzz.reports import console
from fuzz.runner import Runner
from fuzz.triage.confirm import check_file, examine
from fuzz.values import identity
from fuzz.values.failure import Failure
from fuzz.values.finding import Finding
from oracles.verdict import Stage, Verdict
from oracles.worker.limits import Cancelled

_WIND_DOWN_SECONDS = 3


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", nargs="?", type=Path, metavar="FILE or DIR")
    options.add_module_option(parser)
    help_text = "where the smaller case goes (default: beside FILE, as NAME.min.py)"
    parser.add_argument("-o", "--output", type=options.output_file, metavar="OUT", help=help_text)
    options.add(parser, "time", "json", "backend", "route", *options.TARGET_OPTIONS)
    options.add_script_options(parser)


def main(args: argparse.Namespace, cancel: threading.Event) -> int:
    started, seconds = time.monotonic(), args.time or math.inf
    policy = Policy(started, started + seconds - min(_WIND_DOWN_SECONDS, seconds / 10))
    (args.source,) = options.with_module(args, [args.source] if args.source else [])
    console.show_progress()
    if not (args.module or args.source.exists()):
        raise options.UsageError(f"{args.source}: no such file or folder")
    if (is_corpus := not args.module and args.source.is_dir()) and args.output:
        raise options.UsageError("a corpus is minimized in place, so -o does not apply")
    work = _corpus if is_corpus else _file
    try:
        with (
            options.cancelled_at(policy.deadline, cancel),
            Runner(options.setup_from(args), cancel) as runner,
        ):
            console.write_json(args.json, {"results": work(runner, args, policy)})
    except Cancelled:
        if time.monotonic() < policy.deadline:  # it was a signal
            raise
        raise options.UsageError(f"--time ran out before {args.source} had been run once") from None
    return 0


def _file(runner: Runner, args: argparse.Namespace, policy: Policy) -> list[object]:
    original = check_file(runner, args.source, args.script_arguments, args.calls)
    if original.case.judges_kernel:
        raise options.UsageError(f"{args.source} judges a kernel; the kernel command shrinks those")
    if not original.verdict.differs:
        why = f" ({console.one_line(original.title)})" if original.title else ""
        raise options.UsageError(
            f"{args.source} does not fail: its verdict is {original.verdict.value}{why}"
        )
    print(f"{args.source}: {console.one_line(original.title)}")
    output: Path = args.output or (
        Path(f"{args.module.name}.min.py") if args.module else args.source.with_suffix(".min.py")
    )
    deadline = (
        policy.last_experiment if args.time else time.monotonic() + policy.seconds_to_minimize
    )
    with contextlib.ExitStack() as stack:
        start = original
        if is_model(original):
            graph = stack.enter_context(reduced_graph(runner, original, deadline, output.stem))
            if graph is not None:
                start = examine(runner, graph.judgement)
                print(_origin(graph))
                graph.save_inputs(output)
        reduction = reduce(runner.limited(deadline, runner.jobs), Failure(start, start.case.source))
        verified = False
        with contextlib.suppress(Cancelled):
            reduction, verified = verify(runner, start, reduction), True
    result, finished = reduction.judgement, reduction.finished and verified
    console.write_text(output, result.case.source)
    ending = "" if finished else " when it had to stop"
    print(f"{original.case.lines} lines became {result.case.lines}{ending}: {output}")
    for crash in reduction.other_crashes:
        path = output.with_suffix(f".{identity.identifier(crash.signature)}.py")
        console.write_text(path, crash.case.source)
        print(f"Another failure on the way, in {path}: {console.one_line(crash.title)}")
    return [{"path": str(output), **result.to_json(), "minimized": finished}]


def _origin(graph: GraphReduction) -> str:
    modules = ", ".join(dict.fromkeys(site.module for site in graph.sites if site.module))
    said = f"The failure needs {console.plural(len(graph.sites), 'call')} of the captured graph"
    said += f", in {modules}." if modules else "."
    if graph.files:
        said += f" Random inputs pass, so its own are saved in {graph.files[0].parent.name}."
    return console.printable(said)


def _corpus(runner: Runner, args: argparse.Namespace, policy: Policy) -> list[object]:
    lookup = Lookup(None)
    located = lookup.folder(args.source)
    corpus = lookup.corpora[0] if lookup.corpora else located[0][0]  # or it is one entry's folder
    unminimized = [e for _, e in located if not e.minimized and e.verdict != Verdict.FLAKY]
    unminimized = [entry for entry in unminimized if entry.stage != Stage.KERNEL]
    waiting = corpus.waiting.entries() if lookup.corpora else []
    if not unminimized and not waiting:
        print(f"Nothing is left to minimize in {args.source}.")
        return []

    def announce(event: str, finding: Finding) -> None:
        what = {
            "found": finding.judgement.title,
            "minimized": f"{finding.judgement.case.lines} lines",
        }
        print(f"{finding.id}: {event} {console.one_line(what.get(event))}")

    def note(entry: Entry, why: str) -> None:
        print(f"{entry.id}: left as it is: {why}")

    pipeline = Pipeline(runner, corpus, policy, None, announce)
    pipeline.run(resume(pipeline, runner, corpus, unminimized, waiting, note))
    names = dict.fromkeys(entry.id for entry in [*unminimized, *pipeline.findings])
    found = {name: pipeline.findings.get(name) for name in names}
    results = [
        {"id": name, "kept_as": f.id if f else name, "minimized": bool(f and f.is_minimized)}
        for name, f in found.items()
    ]
    left = sum(not result["minimized"] for result in results)
    if left := left + len(corpus.waiting.entries() if waiting else []):
        again = console.command("minimize", args.source, *runner.setup.arguments())
        print(f"To go on with the remaining {left}: {again}")
    return list(results)
