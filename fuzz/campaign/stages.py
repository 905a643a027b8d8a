"""The steps from a failing program to a confirmed failure. Each takes a failure and gives one."""

from collections.abc import Sequence
from dataclasses import replace

from fuzz.campaign.unmask import unmasked
from fuzz.explain import find_cause, is_cured
from fuzz.explain.site import find_operator
from fuzz.reduce.source import suited_to_a_gpu
from fuzz.runner import Runner
from fuzz.triage.confirm import compared, confirmed, with_earliest_stage
from fuzz.triage.known import recognized
from fuzz.values.failure import Failure
from oracles.cause import Cause
from oracles.verdict import Verdict


def compare(runner: Runner, failure: Failure) -> Failure:
    """Add the reference's outcome. If a part of the program is a regression, take that."""
    return unmasked(runner, replace(failure, judgement=compared(runner, failure.judgement)))


def locate(runner: Runner, failure: Failure) -> Failure:
    """Add the first stage of the compiler that shows the failure."""
    return replace(failure, judgement=with_earliest_stage(runner, failure.judgement))


def try_cures(runner: Runner, failure: Failure, causes: Sequence[Cause]) -> Failure:
    """Add the first of these causes whose cure works. Each that applies takes one compile."""
    cause = next((cause for cause in causes if is_cured(runner, failure.judgement, cause)), None)
    return replace(failure, judgement=replace(failure.judgement, cause=cause))


def diagnose(runner: Runner, failure: Failure) -> Failure:
    """Add the cause, unless the cure that the failure had before it was reduced still works."""
    judgement = failure.judgement
    if judgement.cause and judgement.cure and is_cured(runner, judgement, judgement.cause):
        return failure
    find = find_operator if judgement.outcome.in_own_backend else find_cause
    return replace(failure, judgement=replace(judgement, cause=find(runner, judgement)))


def confirm(runner: Runner, failure: Failure) -> Failure:
    """Run it in a fresh process, and say which bundled bug it is."""
    judgement = confirmed(runner, suited_to_a_gpu(runner, failure.judgement), failure.history)
    history = failure.history if judgement.verdict is Verdict.FLAKY else ()
    return replace(failure, judgement=recognized(runner, judgement), history=history)
