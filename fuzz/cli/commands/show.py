"""`show`: one entry, for a person, an issue or a test suite, or its fix."""

import argparse
import sys
import threading

from corpus.entry import DamagedEntry
from fuzz.cli import options
from fuzz.cli.lookup import Lookup
from fuzz.reports import console, entries, fixes, issue, stored

_FORMATS = {
    "text": entries.plain,
    "script": entries.script,
    "repro": entries.repro_file,
    "pytest": entries.regression_test,
}
"""Those that do not depend on an installed torch."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="an entry's id, the start of one, or its folder")
    parser.add_argument(
        "--format",
        choices=[*_FORMATS, "markdown", "fix"],
        default="text",
        help="script is short and needs only torch, repro is the entry's repro.py, pytest is a "
        "regression test, markdown is ready for an issue, and fix is a diff that --patch takes",
    )
    parser.add_argument("-o", "--output", type=options.output_file, metavar="FILE")
    help_text = "the interpreter whose torch the fix has to fit (default: this one)"
    parser.add_argument(
        "--python", type=options.interpreter, default=sys.executable, metavar="PATH", help=help_text
    )
    options.add(parser, "corpus", "json")


def main(args: argparse.Namespace, cancel: threading.Event) -> int:
    corpus, entry = Lookup(args.corpus).one(args.id)
    try:
        if args.format == "fix":
            written = fixes.diff_of(entry, args.python)
        elif args.format == "markdown":
            written = issue.write(corpus, entry, args.python)
        else:
            written = _FORMATS[args.format](corpus, entry)
    except (DamagedEntry, fixes.NoDiff) as error:
        raise options.UsageError(f"{entry.id}: {console.one_line(error, 1000)}") from None
    console.write_json(args.json, stored.summary(corpus, entry))
    if args.output:
        console.write_text(args.output, written)
    else:
        print(console.printable(written), end="")
    return 0
