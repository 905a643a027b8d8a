"""Whether a campaign with no aim gains from rewriting the programs that reach new code.

It runs two campaigns of one seed: an ordinary one, and one in which half of the programs are
rewrites of those that reached a new point of coverage. Lines count on Python 3.12 and newer.
"""

import argparse
import random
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
from fuzz.search.programs import CannotRewrite
from fuzz.search.search import Choice, Search
from fuzz.search.trials import Growth, Trial
from oracles.case import Case
from oracles.verdict import Verdict

_SHARE, _LATEST = 0.5, 200


class Feedback(Search):
    def __init__(self, runner: Runner, plan: Plan) -> None:
        super().__init__(runner, plan)
        self._covered: set[str] = set()
        self._novel: list[Case] = []

    def choose(self, index: int) -> Choice:
        chance = random.Random(f"feedback/{index}")
        if not self._novel or chance.random() > _SHARE:
            return super().choose(index)
        parent, donor = chance.choices(self._novel[-_LATEST:], k=2)
        return Choice(Growth(parent, str(index), donor=donor, has_passed=True))

    def learn(self, choice: Choice, trial: Trial) -> None:
        super().learn(choice, trial)
        if trial.outcome.verdict is Verdict.PASS and set(trial.outcome.reached) - self._covered:
            self._novel.append(trial.case)
        self._covered.update(trial.outcome.reached)

    def give_up(self, refusal: CannotRewrite) -> None:
        super().give_up(refusal)
        self._novel = [case for case in self._novel if case != refusal.case]


def measure(search: type[Search], args: argparse.Namespace) -> dict[str, object]:
    started, plan = time.monotonic(), Plan(args.seed, bundled=False)
    setup = replace(options.setup_from(args), coverage=True)
    with Runner(setup) as runner, tempfile.TemporaryDirectory() as folder:
        corpus = Corpus(args.corpus / search.__name__ if args.corpus else Path(folder))
        campaign = Campaign(runner, corpus, plan, started=started, deadline=started + args.time)
        campaign.search = search(runner, plan)
        campaign.run()
    groups = {finding.entry.group: finding for finding in campaign.findings}
    return {
        "feedback": search is Feedback,
        "programs": campaign.tally.programs,
        "coverage": len(campaign.tally.reached),
        "groups of findings": len(groups),
        "new": sum(not finding.known for finding in groups.values()),
        "high": sum(finding.entry.severity == "high" for finding in groups.values()),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("with", "without"), help="run one of the two")
    options.add(parser, "time", "seed", "corpus", *options.TARGET_OPTIONS)
    parser.set_defaults(time=600.0, seed=0)
    args = parser.parse_args()
    kinds: dict[str, type[Search]] = {"without": Search, "with": Feedback}
    searches = [kind for name, kind in kinds.items() if args.only in (None, name)]
    print(tabulate([measure(search, args) for search in searches], "keys", "github"))


if __name__ == "__main__":
    main()
