"""`watch`: run any command, and check the compiled graphs of each Python process in it."""

import argparse
import sys
import tempfile
import threading
from pathlib import Path

from corpus import Corpus
from fuzz.cli import options
from fuzz.reports import console
from fuzz.watching import job
from fuzz.watching.diagnosis import BLIND_SPOT, PIECES, Diagnosis, diagnosed, setup_for
from oracles.watch import summary
from oracles.watch.report import Order, ProcessReport, read_reports


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "python -m fuzz watch [OPTIONS] -- COMMAND..."
    number = options.whole_number(1)
    help_text = "check just the first N calls of each graph (default: 2, then ever fewer)"
    parser.add_argument("--calls", type=number, metavar="N", help=help_text)
    parser.add_argument("--every", type=number, metavar="N", help="then check each Nth call")
    options.add(parser, "patch", "corpus", "json")
    parser.add_argument("stray", nargs="*", help=argparse.SUPPRESS)
    parser.set_defaults(script_arguments=[])


def main(args: argparse.Namespace, cancel: threading.Event) -> int:
    if args.stray or not args.script_arguments:
        raise options.UsageError("put the command after --, as in: watch -- python train.py")
    patches, corpus = (
        [p.resolve() for p in args.patch],
        Corpus(args.corpus or options.DEFAULT_CORPUS),
    )
    if args.corpus:  # the default one is made only for a finding
        corpus.check_writable()
    told: set[object] = set()
    with tempfile.TemporaryDirectory(prefix="compile-fuzz-", ignore_cleanup_errors=True) as name:
        (pieces := (folder := Path(name)) / PIECES).mkdir()
        order = Order.asked(args.calls, args.every, str(pieces), tuple(map(str, patches)))
        status = job.run(args.script_arguments, order, folder, lambda: _tell_news(folder, told))
        reports = read_reports(folder)
        if any(graph.piece for report in reports for graph in report.graphs):
            _say("reducing what is wrong, and looking for its cause")
        found = diagnosed(reports, patches, corpus)
    wrong = [each for each in found if each.graph.failure]
    for each in {each.path or id(each): each for each in reversed(wrong)}.values():
        _say(f"{each.headline()}\n{each.findings(setup_for(each, patches).arguments())}")
    doubt = _doubt(reports)
    verdict = "wrong" if wrong else f"nothing was judged: {doubt}" if doubt else "pass"
    if verdict == "pass" and (left := sum(not g.checked for r in reports for g in r.graphs)):
        verdict = f"pass, apart from {console.plural(left, 'graph')} that could not be checked"
    notes = [
        *summary.lines(reports),
        f"{BLIND_SPOT}; {console.command('check')} SCRIPT finds those",
    ]
    _say("\n    ".join([verdict, *notes]))
    listed = {
        name: [said for r in reports for said in getattr(r, name)] for name in ("breaks", "outside")
    }
    console.write_json(
        args.json, {"results": [e.to_json() for e in found], **listed, "status": status}
    )
    return status or (1 if wrong else 2 if doubt else 0)


def _tell_news(folder: Path, told: set[object]) -> None:
    """Say at once what is wrong: the job may run for days."""
    for report in read_reports(folder):
        news = [Diagnosis(report, graph).headline() for graph in report.graphs if graph.failure]
        news += [f"a process runs unwatched: {report.error}"] * bool(report.error)
        for said in news:
            if said not in told:
                told.add(said)
                _say(said)


def _doubt(reports: list[ProcessReport]) -> str | None:
    graphs = [graph for report in reports for graph in report.graphs]
    if error := next((report.error for report in reports if report.error), None):
        return f"a process ran unwatched: {error}"
    if not graphs:
        return "no graph ran that a back end past Dynamo had compiled"
    return None if any(graph.checked for graph in graphs) else "no graph could be checked"


def _say(text: str) -> None:
    """The standard output stays the job's own."""
    print(console.printable(f"compile-fuzz: {text}"), file=sys.stderr)
