"""Makes a finding one of the bundled bugs.

    python -m benchmarks.bundle fuzz-corpus/1a2b3c4d5e my_bug --title "..." --cause "..."

It runs and explains the finding's `case.py`, so that case may have been rewritten, and a fix named
after the new id may exist already. Then record the other builds with `replay my_bug --record`.
"""

import argparse
import json
import re
from dataclasses import replace
from pathlib import Path

from corpus import BUNDLED, Corpus, Entry
from fuzz.cli import options
from fuzz.explain import explain
from fuzz.reports import stored
from fuzz.runner import Runner
from fuzz.triage.confirm import judge
from fuzz.values.severity import Severity
from oracles.case import Case


def bundled(runner: Runner, folder: Path, name: str) -> tuple[Entry, dict[str, str]]:
    """The finding as it fails now, with nothing of the campaign or the machine that met it."""
    corpus = Corpus(folder.parent)
    found = corpus.read(folder.name)
    judgement = judge(runner, Case.read(corpus.case_path(found)))
    if not judgement.verdict.differs:
        raise ValueError(f"its verdict on {runner.description} is {judgement.verdict.value}")
    if judgement.bundled:
        raise ValueError(f"it is the bundled bug {judgement.bundled.id}")
    blank = Entry(name, "", judgement.signature, "", name, found.origin, minimized=found.minimized)
    explained = replace(judgement, cause=explain(runner, judgement, deadline=0))
    entry = stored.described(blank, runner, explained)
    evidence = re.sub(
        r'(?<=File \\")/[^"]*?(-packages/|/(?=[^/"]*"))', "", json.dumps(entry.evidence)
    )
    entry = replace(entry, seed=found.seed, triggers=found.triggers, perhaps=None, options={})
    entry = replace(entry, evidence=json.loads(evidence))
    files = corpus.files(found)
    return entry, {file: files[file] for file in ("case.py", "original.py") if file in files}


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="that of the finding, in its corpus")
    parser.add_argument("name", help="its id from now on")
    parser.add_argument("--title", required=True, help="its symptom, in one line")
    parser.add_argument("--cause", required=True)
    parser.add_argument("--upstream", metavar="URL", help="its public report")
    parser.add_argument("--severity", choices=[s.value for s in Severity], help="default: as rated")
    parser.add_argument("--reason", help="for that severity")
    options.add(parser, "device", "python", "jobs", "timeout", "memory")
    parser.set_defaults(patch=[], against="fixed")
    args = parser.parse_args()
    if (BUNDLED / args.name).exists():
        parser.error(f"{args.name} is bundled already")
    with Runner(options.setup_from(args)) as runner:
        try:
            entry, files = bundled(runner, args.folder.resolve(), args.name)
        except ValueError as error:
            parser.error(f"{args.folder}: {error}")
    said = {"title": args.title, "cause": args.cause, "upstream": args.upstream}
    said |= {"severity": args.severity, "severity_reason": args.reason}
    Corpus(BUNDLED).add(replace(entry, **{key: said[key] for key in said if said[key]}), files)
    print(f"{BUNDLED / args.name}: {entry.verdict}, cured by {entry.fixed_by or 'no fix'}")
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
