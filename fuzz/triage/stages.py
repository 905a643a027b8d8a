"""The steps from a failing program to a confirmed failure. Each takes a failure and gives one."""

from collections.abc import Sequence
from dataclasses import replace

from fuzz.explain import find_cause, is_cured
from fuzz.reduce.source import suited_to_a_gpu
from fuzz.reduce.text import with_blame
from fuzz.runner import Runner
from fuzz.triage.confirm import compared, confirmed, with_stage_and_fix
from fuzz.triage.failure import Failure
from oracles.cause import Cause
from oracles.verdict import Verdict


def compare(runner: Runner, failure: Failure) -> Failure:
    """Add the reference's outcome."""
    case, outcome = failure.judgement.case, failure.judgement.outcome
    return replace(failure, judgement=compared(runner, case, outcome))


def locate(runner: Runner, failure: Failure) -> Failure:
    """Add the first stage of the compiler that shows the failure, and the fix that cures it."""
    return replace(failure, judgement=with_stage_and_fix(runner, failure.judgement))


def try_cures(runner: Runner, failure: Failure, causes: Sequence[Cause]) -> Failure:
    """Add the first of these causes whose cure works. Each that applies takes one compile."""
    cause = next((cause for cause in causes if is_cured(runner, failure.judgement, cause)), None)
    return replace(failure, judgement=replace(failure.judgement, cause=cause))


def diagnose(runner: Runner, failure: Failure) -> Failure:
    """Add the cause, unless the cure that the failure had before it was reduced still works."""
    judgement = failure.judgement
    if judgement.cause and is_cured(runner, judgement, judgement.cause):
        return failure
    return replace(failure, judgement=replace(judgement, cause=find_cause(runner, judgement)))


def named_after_cure(failure: Failure) -> Failure:
    """The failure with its cure as the blame in its case, and so in its signature."""
    judgement = failure.judgement
    if not judgement.identity:
        return failure
    renamed = replace(judgement, case=with_blame(judgement.case, judgement.identity))
    by_features = judgement.signature if judgement.case.hints.blame else ""
    return replace(failure, judgement=renamed, feature_signature=by_features)


def confirm(runner: Runner, failure: Failure) -> Failure:
    """Run it in a fresh process. If it passes there, it is flaky, and so is no known bug."""
    judgement = confirmed(runner, suited_to_a_gpu(runner, failure.judgement))
    if judgement.verdict is Verdict.FLAKY:
        return replace(failure, judgement=judgement, bundled=None, stored=None)
    return replace(failure, judgement=judgement, history=())
