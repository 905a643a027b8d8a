"""`check`: the verdict on each given file."""

import argparse
import textwrap
import threading

from fuzz.cli import options
from fuzz.reports import console
from fuzz.runner import Runner
from fuzz.triage.confirm import check_file
from fuzz.triage.judgement import Judgement
from oracles.verdict import Verdict


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=options.existing_file, metavar="FILE")
    options.add(parser, "json", *options.TARGET_OPTIONS)


def main(args: argparse.Namespace, cancel: threading.Event) -> int:
    judgements = []
    with Runner(options.setup_from(args), cancel, isolated=True) as runner:
        print(runner.description)
        results = runner.map(lambda path: check_file(runner, path), args.files)
        for path, judgement in zip(args.files, results, strict=True):
            judgements.append(judgement)
            print(console.printable(f"{path}: {_describe(judgement, len(args.files) == 1)}"))
    listed = [{"path": str(p), **j.to_json()} for p, j in zip(args.files, judgements, strict=True)]
    console.write_json(args.json, {"results": listed})
    if any(judgement.verdict is Verdict.INVALID for judgement in judgements):
        return 2
    return int(any(j.verdict.fails and not j.outcome.intended for j in judgements))


def _describe(judgement: Judgement, in_full: bool) -> str:
    outcome, reference = judgement.outcome, judgement.reference
    if outcome.verdict is Verdict.PASS:
        return "pass" if outcome.compiled else "pass, but nothing was compiled"
    if not outcome.verdict.differs:
        return f"{outcome.verdict.value}: {outcome.message}"
    notes = [
        f"stage {outcome.stage.value}" if outcome.stage else "",
        f"reference {reference.verdict.value}" if reference else "",
        f"fixed by {judgement.fixed_by}" if judgement.fixed_by else "",
        f"intended: {outcome.intended}" if outcome.intended else "",
    ]
    wrong = judgement.verdict is Verdict.WRONG
    body = [outcome.message if wrong else judgement.title]
    if in_full:
        body = [outcome.detail] if wrong else [*body, "", outcome.detail]
    text = textwrap.indent("\n".join(body).rstrip(), "    ")
    return f"{judgement.verdict.value} ({', '.join(filter(None, notes))})\n{text}"
