"""Finds where a failure begins: the shortest start of the case whose compilation brings it on."""

import bisect
from collections.abc import Callable, Sequence
from dataclasses import replace

from fuzz.explain.cure import Experiments
from fuzz.runner import Runner
from fuzz.values.judgement import Judgement
from oracles.cause import Cause, Site
from oracles.run import Probes
from oracles.verdict import Stage, Verdict


def first_site(experiments: Experiments) -> tuple[Site, bool]:
    """The site, and whether the case passes if nothing from there on is compiled."""
    outcome = experiments.failure.outcome
    if outcome.stage is Stage.DYNAMO:
        return _first_line(experiments)
    if not outcome.sites:
        return Site(), False
    count = _shortest(experiments, lambda n: Probes(first_nodes=n), len(outcome.sites))
    passes = count > 1 and experiments.works_round(probes=Probes(first_nodes=count - 1))
    return last_site(outcome.sites[:count]), passes


def find_operator(runner: Runner, failure: Judgement) -> Cause:
    """The cause of a failure in a user's back end, of which no part can be switched off."""
    hangs = failure.outcome.verdict is Verdict.TIMEOUT  # each experiment might take as long
    site = Site() if hangs else first_site(Experiments(runner, failure))[0]
    return Cause(site.line, site.module, site.operator, failure.outcome.part)


def last_site(sites: Sequence[Site]) -> Site:
    """Taking one of an operator's results is a call of its own, which goes by that operator."""
    earlier = (site.operator for site in reversed(sites) if site.line == sites[-1].line)
    return replace(sites[-1], operator=next(filter(None, earlier), None))


def _first_line(experiments: Experiments) -> tuple[Site, bool]:
    outcome = experiments.failure.outcome
    lines = outcome.traced_lines
    if outcome.raised_at in lines:
        before = Probes(first_lines=lines.index(outcome.raised_at))
        return Site(outcome.raised_at), experiments.works_round(probes=before)
    if not lines or not experiments.persists(probes=Probes(first_lines=len(lines))):
        return Site(), False  # the failure needs `fullgraph`, which this probe turns off
    count = _shortest(experiments, lambda n: Probes(first_lines=n), len(lines))
    return Site(lines[count - 1]), experiments.works_round(probes=Probes(first_lines=count - 1))


def _shortest(experiments: Experiments, first: Callable[[int], Probes], most: int) -> int:
    """The least count, from 1, at which the failure persists. At `most` it is known to.

    A cut through a context, as that of `torch.func.grad`, fails in a way of its own. That says
    nothing, so the counts below such a cut are searched too.
    """

    def least(below: int, holds: Callable[[Probes], bool]) -> int:
        return 1 + bisect.bisect_left(range(1, below), True, key=lambda n: holds(first(n)))

    count = least(most, lambda probes: experiments.persists(probes=probes))
    earlier = count
    if count > 1 and not experiments.passes((), first(count - 1)):
        earlier = least(count - 1, lambda probes: not experiments.passes((), probes))
    return earlier if earlier < count and experiments.persists(probes=first(earlier)) else count
