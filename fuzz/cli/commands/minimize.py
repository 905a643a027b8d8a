"""`minimize`: shrink one file, or the unfinished findings of a corpus."""

import argparse
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from corpus import Corpus, Entry
from fuzz.cli import options
from fuzz.cli.lookup import Lookup
from fuzz.reduce.problem import Problem
from fuzz.reduce.reduce import reduce
from fuzz.reports import console, stored
from fuzz.runner import Runner
from fuzz.search.programs import generate
from fuzz.triage import signatures
from fuzz.triage.confirm import check_file
from generators import Recipe
from oracles.case import Case
from oracles.process import Cancelled
from oracles.verdict import Outcome, Verdict

_SECONDS_FOR_ONE = 600


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", type=Path, metavar="FILE or DIR")
    help_text = "where the smaller case goes (default: beside FILE, as NAME.min.py)"
    parser.add_argument("-o", "--output", type=options.output_file, metavar="OUT", help=help_text)
    options.add(parser, "time", "json", *options.TARGET_OPTIONS)


def main(args: argparse.Namespace, cancel: threading.Event) -> int:
    end = time.monotonic() + (args.time or float("inf"))
    if not args.source.exists():
        raise options.UsageError(f"{args.source}: no such file or folder")
    if args.source.is_dir() and args.output:
        raise options.UsageError("a corpus is minimized in place, so -o does not apply")

    def deadline() -> float:
        """Leaves time to confirm the result."""
        return end - min(6.0, args.time / 5) if args.time else time.monotonic() + _SECONDS_FOR_ONE

    with Runner(options.setup_from(args), cancel) as runner:
        work = _corpus if args.source.is_dir() else _file
        console.write_json(args.json, {"results": work(runner, args, deadline)})
    return 0


def _file(runner: Runner, args: argparse.Namespace, deadline: Callable[[], float]) -> list[object]:
    original = check_file(runner, args.source)
    if not original.verdict.differs:
        why = f" ({console.one_line(original.title)})" if original.title else ""
        raise options.UsageError(
            f"{args.source} does not fail: its verdict is {original.verdict.value}{why}"
        )
    print(f"{args.source}: {console.one_line(original.title)}")
    output: Path = args.output or args.source.with_suffix(".min.py")
    others: dict[str, Case] = {}

    def note(case: Case, outcome: Outcome) -> None:
        others.setdefault(signatures.symptom(case, outcome), case)

    problem = Problem(runner, original, runner.jobs, deadline(), note)
    try:
        reduction = reduce(problem, None)
    except Cancelled:
        console.write_text(output, problem.best.case.source)
        print(f"Stopped at {problem.best.case.lines} lines, which are in {output}")
        raise
    result = reduction.judgement
    console.write_text(output, result.case.source)
    ending = "" if reduction.finished else " when the time ran out"
    print(f"{original.case.lines} lines became {result.case.lines}{ending}: {output}")
    for symptom, case in others.items():
        path = output.with_suffix(f".{signatures.identifier(symptom)}.py")
        console.write_text(path, case.source)
        print(f"Another failure on the way, in {path}: {console.one_line(symptom)}")
    return [{"path": str(output), **result.to_json(), "minimized": reduction.finished}]


def _corpus(
    runner: Runner, args: argparse.Namespace, deadline: Callable[[], float]
) -> list[object]:
    located = Lookup(None).folder(args.source)
    waiting = [(c, e) for c, e in located if not e.minimized and e.verdict != Verdict.FLAKY]
    waiting.sort(key=lambda pair: (pair[1].reference != "pass", -pair[1].hits))
    groups = {(e.group, e.verdict): e.id for _, e in located if e.minimized}
    width = max(1, runner.jobs // max(1, len(waiting)))
    results: list[object] = []
    done = runner.map(lambda pair: _entry(runner, *pair, width, deadline()), waiting)
    for (corpus, _), (entry, note) in zip(waiting, done, strict=True):
        kept = (
            groups.setdefault((entry.group, entry.verdict), entry.id)
            if entry.minimized
            else entry.id
        )
        if kept != entry.id:
            corpus.absorb(kept, entry.id)
            note = f"joined with {kept}, which has the same form"
        print(f"{entry.id}: {note}")
        results.append({"id": entry.id, "kept_as": kept, "minimized": entry.minimized})
    if not waiting:
        print(f"Nothing is left to minimize in {args.source}.")
    return results


def _entry(
    runner: Runner, corpus: Corpus, entry: Entry, width: int, deadline: float
) -> tuple[Entry, str]:
    started = time.monotonic()
    if started > deadline:
        return entry, "left as it is: the time ran out"
    original = check_file(runner, corpus.case_path(entry))
    if original.verdict != entry.verdict:
        return entry, f"left as it is: its verdict here is {original.verdict.value}"
    reduction = reduce(Problem(runner, original, width, deadline), _recipe(runner, entry))
    result = reduction.judgement
    entry = replace(stored.described(entry, runner, result), minimized=reduction.finished)
    if reduction.finished and not entry.known_as:
        entry = replace(entry, group=result.group)
    if reduction.recipe is not None:
        entry = replace(entry, triggers=[sorted(generate(runner, reduction.recipe).feature_names)])
    entry = corpus.add(entry, stored.files_of(runner, result), replaces=True)
    seconds = time.monotonic() - started
    return entry, f"{original.case.lines} lines became {result.case.lines} in {seconds:.0f} s"


def _recipe(runner: Runner, entry: Entry) -> Recipe | None:
    """The entry's recipe, unless it has none that these generators can follow."""
    try:
        recipe = Recipe.from_json(entry.recipe or {})
        generate(runner, recipe)
    except (KeyError, TypeError, IndexError):
        return None
    return recipe
