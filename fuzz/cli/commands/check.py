"""`check`: the verdict on each given file."""

import argparse
import textwrap
import threading
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from fuzz.campaign.tally import compiler_disabled
from fuzz.cli import options
from fuzz.reports import console
from fuzz.runner import Runner
from fuzz.search.progress import Progress
from fuzz.triage.confirm import check_file
from fuzz.values.judgement import Judgement
from oracles.verdict import Verdict


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", type=options.existing_file, metavar="FILE")
    options.add_module_option(parser)
    options.add(parser, "json", "backend", "route", *options.TARGET_OPTIONS)
    options.add_script_options(parser)


def main(args: argparse.Namespace, cancel: threading.Event) -> int:
    judgements, setup, args.files = (
        [],
        options.setup_from(args),
        options.with_module(args, args.files),
    )
    console.show_progress()
    with Runner(
        replace(setup, aim=() if setup.target.diffs else None), cancel, isolated=True
    ) as runner:
        print(runner.description)
        results = runner.map(
            lambda path: check_file(runner, path, args.script_arguments, args.calls), args.files
        )
        for path, judgement in zip(args.files, results, strict=True):
            judgements.append(judgement)
            print(console.printable(f"{path}: {_describe(judgement, len(args.files) == 1)}"))
            for note in [*_bugs(judgement), *_notes(judgement)]:
                print(f"    {console.one_line(note, 300)}")
        failed = [(p, j) for p, j in zip(args.files, judgements, strict=True) if j.counts]
        if unexplained := [path for path, j in failed if not j.case.judges_kernel]:
            unexplained = ["-m", args.module.name] if args.module else unexplained
            explain = console.command(
                "explain", *unexplained, *runner.setup.arguments(), *options.script_words(args)
            )
            print(console.printable(f"For the cause: {explain}"))
    listed = [{"path": str(p), **j.to_json()} for p, j in zip(args.files, judgements, strict=True)]
    console.write_json(args.json, {"results": listed})
    if any(judgement.verdict is Verdict.INVALID for judgement in judgements):
        return 2
    if not failed and (doubt := _doubt(runner, args.files, judgements)):
        raise options.UsageError(console.printable(doubt))
    return int(bool(failed))


def _doubt(runner: Runner, paths: list[Path], judgements: list[Judgement]) -> str | None:
    """Why a run in which nothing failed is still no pass."""
    for path, judgement in zip(paths, judgements, strict=True):
        if untested := judgement.outcome.untested:
            return f"{path} was not tested: {compiler_disabled() or untested}"
    if runner.aim is None:
        return None
    progress = Progress(runner.aim, runner.build.device, asked=False)
    for judgement in judgements:
        progress.count(judgement.outcome)
    return progress.doubt()


def _bugs(judgement: Judgement) -> Iterator[str]:
    if bug := judgement.bundled:
        yield f"a known bug, {bug.id}: {bug.title}"
        yield f"upstream: {bug.upstream or 'no public report found'}"
    if judgement.perhaps:
        yield f"perhaps the known bug {judgement.perhaps.id}: {judgement.perhaps.title}"
    reference = judgement.reference
    if judgement.fixed_by and reference and reference.verdict.differs and reference.acted:
        yield f"with the built-in fixes, another failure remains: {reference.message}"


def _notes(judgement: Judgement) -> Iterator[str]:
    """What the verdict rests on, and what it does not cover."""
    outcome = judgement.outcome
    yield from outcome.notes
    if outcome.moved_off_gpu:
        yield "it names a GPU, and ran on the emulated device instead"
    if outcome.skipped_cuda_graphs:
        yield "no CUDA graph ran, since that needs --device cuda"
    is_compiled = (
        outcome.verdict in (Verdict.PASS, Verdict.WRONG) and not judgement.case.judges_kernel
    )
    if outcome.kernels and is_compiled:
        launched = console.plural(len(outcome.kernels), "launched kernel")
        outside = [name for name in outcome.kernels if name not in outcome.kernels_in_graphs]
        uncompiled = f"; not compiled: {', '.join(outside)}" if outside else ""
        yield f"in a graph: {len(outcome.kernels_in_graphs)} of {launched}{uncompiled}"
    is_script = judgement.case.is_script  # whose notes have the places too
    for reason in () if is_script else outcome.break_reasons:
        yield f"graph break: {reason}"
    if outcome.stage is not None and outcome.random_numbers == "eager":
        yield "it draws random numbers, so it was compiled with Inductor's fallback_random = True"
    if left := [path for path in outcome.unjudged if not path.startswith("graph ")]:
        paths = ", ".join(left[:3]) + ", and more" * (len(left) > 3)
        yield f"not compared, since it is left to rounding or chance, or cannot be read: {paths}"


def _describe(judgement: Judgement, in_full: bool) -> str:
    outcome, reference = judgement.outcome, judgement.reference
    if outcome.verdict is Verdict.PASS:
        return f"pass, but {outcome.untested.partition(';')[0]}" if outcome.untested else "pass"
    if not outcome.verdict.differs:
        return f"{outcome.verdict.value}: {outcome.message}"
    rating = judgement.rating
    notes = [
        f"{rating.severity.value} severity: {rating.reason}" if rating else "",
        f"stage {outcome.stage.value}" if outcome.stage else "",
        f"reference {reference.verdict.value}" if reference else "",
        f"fixed by {judgement.fixed_by}" if judgement.fixed_by else "",
        f"intended: {judgement.intended}" if judgement.intended else "",
    ]
    wrong = judgement.verdict is Verdict.WRONG
    body = [outcome.message if wrong else replace(judgement, bundled=None).title]
    if in_full:
        body = [outcome.detail] if wrong else [*body, "", outcome.detail]
    text = textwrap.indent("\n".join(body).rstrip(), "    ")
    return f"{judgement.verdict.value} ({'; '.join(filter(None, notes))})\n{text}"
