"""`show`: one entry, for a person, an issue or a test suite."""

import argparse
import threading

from corpus.entry import DamagedEntry
from fuzz.cli import options
from fuzz.cli.lookup import Lookup
from fuzz.reports import console, entries, stored


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="an entry's id, the start of one, or its folder")
    parser.add_argument(
        "--format",
        choices=entries.FORMATS,
        default="text",
        help="markdown is ready for an issue, and pytest is a regression test",
    )
    parser.add_argument("-o", "--output", type=options.output_file, metavar="FILE")
    options.add(parser, "corpus", "json")


def main(args: argparse.Namespace, cancel: threading.Event) -> int:
    corpus, entry = Lookup(args.corpus).one(args.id)
    try:
        written = entries.FORMATS[args.format](corpus, entry)
    except DamagedEntry as error:
        raise options.UsageError(f"{entry.id}: {error}") from None
    console.write_json(args.json, stored.summary(corpus, entry))
    if args.output:
        console.write_text(args.output, written)
    else:
        print(console.printable(written), end="")
    return 0
