"""`kernel`: judge the operations of a plugin file themselves."""

import argparse
import threading
import time
from dataclasses import replace

from corpus import Corpus
from fuzz.cli import options
from fuzz.kernels import results
from fuzz.kernels.hunt import Budget, hunt
from fuzz.kernels.subject import subjects_of
from fuzz.reports import console
from fuzz.runner import Runner
from generators import plugins
from oracles.worker.limits import Cancelled


def configure(parser: argparse.ArgumentParser) -> None:
    help_text = "a file with FUZZ_OPERATIONS"
    parser.add_argument(
        "files", nargs="+", type=options.existing_file, metavar="FILE", help=help_text
    )
    options.add(parser, "time", "seed", "strict-overflow", "corpus", "json")
    options.add(parser, *options.TARGET_OPTIONS)


def main(args: argparse.Namespace, cancel: threading.Event) -> int:
    started = time.monotonic()
    try:
        subjects = [each for path in args.files for each in subjects_of(plugins.read(path), path)]
    except plugins.InvalidPlugin as error:
        raise options.UsageError(str(error)) from None
    if args.device == "cpu":
        raise options.UsageError("a kernel needs --device cuda or emulated")
    seed = options.seed_from(args)
    budget, corpus = Budget.of(args.time, started), Corpus(args.corpus or options.DEFAULT_CORPUS)
    corpus.check_writable()
    with options.cancelled_at(budget.deadline, cancel):
        try:
            runner = Runner(replace(options.setup_from(args), against="none"), cancel)
        except Cancelled:
            if time.monotonic() < budget.deadline:  # it was a signal
                raise
            said = f"torch did not start within {budget.deadline - started:.0f} s; give more --time"
            raise options.UsageError(said) from None
        with runner:
            print(f"{runner.description}. Seed {seed}, {console.plural(runner.jobs, 'job')}.")
            records = hunt(runner, subjects, seed, budget)
    findings, where = [], ["--corpus", corpus.folder] if args.corpus else []
    for record in records:
        if record.passed and not record.fault:
            print(results.passed(record))
        for fault in record.faults(args.strict_overflow):
            findings.append(results.saved(runner, corpus, fault, seed))
            script = console.command("show", findings[-1].id, *where, "--format", "script")
            print(f"{results.described(findings[-1])}\n    For a script: {script}")
        for caveat in results.caveats(record, args.strict_overflow):
            print(f"    {console.one_line(caveat, 400)}")
    result = {
        "operations": [record.to_json() for record in records],
        "findings": [finding.to_json() for finding in findings],
        "seconds": round(time.monotonic() - started, 2),
        "seed": seed,
    }
    console.write_json(args.json, result)
    doubts = [console.one_line(record.doubt, 400) for record in records if record.doubt]
    for doubt in doubts if findings else doubts[1:]:
        console.warn(doubt)
    if doubts and not findings:
        raise options.UsageError(doubts[0])
    return int(bool(findings))
