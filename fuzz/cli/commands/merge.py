"""`merge`: join corpora. The order does not matter, and merging twice changes nothing."""

import argparse
import threading
from pathlib import Path

from corpus import Corpus
from corpus.entry import DamagedEntry
from fuzz.cli import options
from fuzz.cli.lookup import Lookup
from fuzz.reports import console, entries


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folders", nargs="+", type=Path, metavar="DIR")
    options.add(parser, "corpus")


def main(args: argparse.Namespace, cancel: threading.Event) -> int:
    lookup = Lookup(None)
    located = [pair for folder in args.folders for pair in lookup.folder(folder)]
    merged = Corpus(args.corpus or options.DEFAULT_CORPUS)
    merged.check_writable()
    ids = set()
    for corpus, entry in located:
        try:
            ids.add(merged.add(entry, entries.files(corpus, entry)).id)
        except DamagedEntry as error:
            console.warn(f"{corpus.folder / entry.id}: {error}")
    for waiting in (corpus.waiting for corpus in lookup.corpora):
        for entry in waiting.entries():
            merged.waiting.add(entry, waiting.files(entry))
    for campaign in [campaign for corpus in lookup.corpora for campaign in corpus.campaigns()]:
        merged.log(campaign)
    print(f"Merged {console.plural(len(located), 'entry')} into {len(ids):,} in {merged.folder}")
    return 0
