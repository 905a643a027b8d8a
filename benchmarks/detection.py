"""How long a campaign takes to detect each planted fault.

A fault is a patch for torch 2.11.0, and its name starts with its family. It counts as detected at
the first confirmed finding that the unpatched torch passes.
"""

import argparse
import ast
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from corpus import Corpus
from fuzz.campaign.campaign import Campaign
from fuzz.campaign.findings import Finding
from fuzz.cli import options
from fuzz.reports import markdown
from fuzz.runner import Runner
from fuzz.search.steering import Plan
from oracles import syntax


def detect(fault: Path, args: argparse.Namespace) -> list[str]:
    """A row of the table: one campaign, with the fault's family as its focus."""
    started, setup = time.monotonic(), options.setup_from(args)
    setup = replace(setup, target=replace(setup.target, patches=(fault,)), against="stock")
    family = fault.stem.partition("_")[0]
    detected: list[Finding] = []
    with Runner(setup) as runner, tempfile.TemporaryDirectory() as folder:

        def announce(event: str, finding: Finding) -> None:
            if finding.meets("regression"):
                detected.append(finding)
                runner.cancel.set()

        campaign = Campaign(
            runner,
            Corpus(Path(folder)),
            Plan(args.seed, focus=(family,)),
            started=started,
            deadline=started + args.time,
            minimize=False,
            announce=announce,
        )
        campaign.run()
    seconds = f"{detected[0].first_seconds:.0f}" if detected else "missed"
    what = ast.get_docstring(syntax.parse(fault.read_text())) or ""
    title = detected[0].judgement.title if detected else ""
    print(f"{fault.stem}: {seconds} {title}", flush=True)
    return [family, what, seconds, str(campaign.tally.programs)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only the faults whose names contain one of these")
    parser.add_argument(
        "--parallel", type=options.whole_number(1), default=1, help="campaigns at a time"
    )
    parser.add_argument(
        "--narrow", action="store_true", help="plant the faults that need a rarer program"
    )
    options.add(parser, "seed", "time", *options.TARGET_OPTIONS)
    parser.set_defaults(seed=0, time=120.0)
    args = parser.parse_args()
    folder = Path(__file__).parent / ("narrow_faults" if args.narrow else "faults")
    faults = [
        f for f in sorted(folder.glob("*.py")) if any(n in f.stem for n in args.names or [""])
    ]
    if not faults:
        parser.error(f"no fault in {folder} has such a name")
    with ThreadPoolExecutor(args.parallel) as threads:
        rows = list(threads.map(lambda fault: detect(fault, args), faults))
    print(markdown.table(("family", "fault", "seconds", "programs"), rows, escape=False))
    return int(any("missed" in row for row in rows))


if __name__ == "__main__":
    raise SystemExit(main())
