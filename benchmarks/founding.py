"""How long a default campaign takes to confirm each of the three founding bugs.

The target should be torch 2.9.0, which has all three. No program is grown from a bundled bug. The
clock includes the start of torch. The exit status is 1 if a bug is missed.
"""

import argparse
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from tabulate import tabulate

from corpus import Corpus
from fuzz.campaign.campaign import Campaign
from fuzz.cli import options
from fuzz.runner import Runner
from fuzz.search.plan import Plan
from fuzz.values.finding import Finding

FOUNDING = "prune-configs-reuse", "unbacked-float-argument", "wrapper-attributes"


def measure(seed: int, args: argparse.Namespace) -> dict[str, object]:
    started, found = time.monotonic(), dict[str, int]()
    setup = replace(options.setup_from(args), coverage=True, screens=True)
    with Runner(setup) as runner, tempfile.TemporaryDirectory() as to:

        def announce(event: str, finding: Finding) -> None:
            if (fix := finding.judgement.fixed_by) and fix in FOUNDING:
                found.setdefault(fix, round(time.monotonic() - started))
            if len(found) == len(FOUNDING):
                runner.cancel.set()

        campaign = Campaign(
            *(runner, Corpus(Path(to)), Plan(seed, bundled=False, screens=True)),
            started=started,
            deadline=started + args.time,
            announce=announce,
        )
        campaign.run()
    seconds = {fix: found.get(fix, "missed") for fix in FOUNDING}
    return {"seed": seed, **seconds, "programs": campaign.tally.programs}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", nargs="*", type=int, default=[1, 2, 3])
    options.add(parser, "time", *options.TARGET_OPTIONS)
    parser.set_defaults(time=120.0)
    args = parser.parse_args()
    rows = [measure(seed, args) for seed in args.seeds]
    print(tabulate(rows, "keys", "github"))
    return int(any("missed" in row.values() for row in rows))


if __name__ == "__main__":
    raise SystemExit(main())
