"""`list`: the entries of a corpus."""

import argparse
import threading

from fuzz.cli import options
from fuzz.cli.lookup import Lookup
from fuzz.reports import console, stored
from fuzz.values import severity


def configure(parser: argparse.ArgumentParser) -> None:
    help_text = "default: the bundled corpus and ./fuzz-corpus"
    parser.add_argument("folders", nargs="*", metavar="DIR", help=help_text)
    options.add(parser, "corpus", "json")


def main(args: argparse.Namespace, cancel: threading.Event) -> int:
    lookup = Lookup(args.corpus)
    rows = [stored.summary(corpus, entry) for corpus, entry in lookup.entries(args.folders)]
    rows.sort(key=lambda row: severity.order(row["severity"]))
    console.write_json(args.json, {"findings": rows})
    columns = "id", "severity", "verdict", "stage", "origin", "hits", "title"
    if rows:
        print(console.table(columns, ([row[column] for column in columns] for row in rows)))
    groups = console.plural(len({row["group"] for row in rows}), "group")
    print(f"{console.plural(len(rows), 'entry')} in {groups}")
    for corpus in lookup.corpora:
        if waiting := corpus.waiting.entries():
            finish = console.command("minimize", corpus.folder, *stored.arguments_of(waiting[0]))
            count = console.plural(len(waiting), "failure")
            print(console.printable(f"Not yet examined: {count}. Next: {finish}"))
    return 0
