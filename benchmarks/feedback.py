"""Feedback against blind generation: for each seed, two campaigns of equal time, side by side."""

import argparse
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from corpus import Corpus
from fuzz import options
from fuzz.campaign import Campaign
from fuzz.lab import Lab
from fuzz.reports.text import markdown_table
from fuzz.seats import default_jobs
from fuzz.steering import Plan
from generators import FAMILIES


def campaign_row(plan: Plan, args: argparse.Namespace) -> list[str]:
    started = time.monotonic()
    setup = replace(options.setup_from(args), coverage=True)
    with Lab(setup) as lab, tempfile.TemporaryDirectory() as scratch:
        way = "feedback" if plan.feedback else "blind"
        corpus = Corpus(Path(args.corpus or scratch, f"{way}-{plan.seed}"))
        deadline = started + args.time
        campaign = Campaign(lab, corpus, plan, started=started, deadline=deadline, minimize=False)
        campaign.run()
    groups = {finding.group for finding in campaign.findings}
    counts = campaign.tally.programs, len(campaign.tally.reached), len(groups)
    return [str(plan.seed), way, *(f"{count:,}" for count in counts)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", nargs="*", type=options.whole_number(0), default=[1, 2, 3])
    options.add(parser, "time", "focus", *options.TARGET_OPTIONS)
    parser.add_argument("--corpus", type=Path, metavar="DIR", help="keep the findings under here")
    parser.set_defaults(time=300.0, focus=FAMILIES, jobs=max(1, default_jobs(None) // 2))
    args = parser.parse_args()
    rows: list[list[str]] = []
    for seed in args.seeds:
        plans = [Plan(seed, focus=args.focus, feedback=learns) for learns in (False, True)]
        with ThreadPoolExecutor(len(plans)) as threads:
            rows += threads.map(lambda plan: campaign_row(plan, args), plans)
    print(markdown_table(("seed", "", "programs", "coverage points", "distinct findings"), rows))


if __name__ == "__main__":
    main()
