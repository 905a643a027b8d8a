"""`replay`: run a corpus again."""

import argparse
import collections
import threading

from fuzz.campaign.tally import compiler_disabled
from fuzz.cli import options
from fuzz.cli.lookup import Lookup
from fuzz.reports import console
from fuzz.runner import Runner
from fuzz.triage.replay import Replay, Status, replay_entry
from oracles.verdict import Verdict


def configure(parser: argparse.ArgumentParser) -> None:
    help_text = "default: the bundled corpus and ./fuzz-corpus"
    parser.add_argument("names", nargs="*", metavar="DIR or ID", help=help_text)
    parser.add_argument("--record", action="store_true", help="store the verdicts as this build's")
    options.add(parser, "corpus", "json", "backend", "route", *options.TARGET_OPTIONS)


def main(args: argparse.Namespace, cancel: threading.Event) -> int:
    if disabled := compiler_disabled():
        raise options.UsageError(f"every entry would seem fixed, since {disabled}")
    lookup = Lookup(args.corpus)
    located = lookup.entries(args.names)
    replays: list[Replay] = []
    with Runner(options.setup_from(args), cancel, isolated=True) as runner:
        print(f"{runner.description}: {console.plural(len(located), 'entry')}")
        width = max((len(entry.id) for _, entry in located), default=0)
        for replay in runner.map(lambda pair: replay_entry(runner, *pair), located):
            replays.append(replay)
            print(f"{replay.entry.id:{width}}  {_describe(replay)}")
            if args.record and replay.status is not Status.NOT_RUN:
                judgement = replay.judgement
                replay.corpus.record(
                    replay.entry.id,
                    runner.record(judgement.verdict, judgement.recorded, judgement.case),
                )
    console.write_json(args.json, {"results": [replay.to_json() for replay in replays]})
    counts = collections.Counter(replay.status.value for replay in replays)
    print(
        ", ".join(f"{count} {status}" for status, count in counts.most_common())
        or "Nothing to replay."
    )
    if not args.record and {Status.FIXED, Status.CHANGED, Status.UNRECORDED} & set(counts):
        print("To store these verdicts, run the same command with --record.")
    if any(replay.is_worse for replay in replays) and not args.record:
        return 1
    invalid = any(replay.judgement.verdict is Verdict.INVALID for replay in replays)
    none_ran = set(counts) == {Status.NOT_RUN}
    return 2 if lookup.damaged or invalid or none_ran else 0


def _describe(replay: Replay) -> str:
    verdict = replay.judgement.verdict.value
    if replay.status is Status.NOT_RUN and replay.judgement.verdict is Verdict.PASS:
        return "not run: its CUDA graphs need a GPU"
    if replay.status is Status.NOT_RUN:
        return f"{verdict}: {console.one_line(replay.judgement.title)}"
    if replay.expected is None:
        return f"{verdict:12}{replay.status.value}"
    return f"{verdict:12}{replay.status.value:15}{replay.expected.value} in {replay.basis}"
