"""`report`: a corpus as one HTML page, or as a Markdown summary for a CI job."""

import argparse
import threading

from fuzz.cli import options
from fuzz.cli.lookup import Lookup
from fuzz.reports import console, page, summary


def configure(parser: argparse.ArgumentParser) -> None:
    help_text = "default: ./fuzz-corpus if there is one, else the bundled corpus"
    parser.add_argument("folders", nargs="*", metavar="DIR", help=help_text)
    help_text = "HTML, or Markdown if the name ends in .md"
    parser.add_argument(
        "-o", "--output", type=options.output_file, required=True, metavar="FILE", help=help_text
    )
    parser.add_argument("--format", choices=("html", "markdown"), help="whatever the file's name")
    options.add(parser, "corpus")


def main(args: argparse.Namespace, cancel: threading.Event) -> int:
    own = options.DEFAULT_CORPUS if options.DEFAULT_CORPUS.is_dir() else None
    lookup = Lookup(args.corpus or own)
    located = lookup.entries(args.folders)
    campaigns = [campaign for corpus in lookup.corpora for campaign in corpus.campaigns()]
    markdown = args.format == "markdown" or (not args.format and args.output.suffix == ".md")
    console.write_text(args.output, (summary if markdown else page).render(located, campaigns))
    print(f"Wrote {console.plural(len(located), 'entry')} to {args.output}")
    return 0
