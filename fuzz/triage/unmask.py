"""Looks for a regression in a program that the reference gets wrong too, for another reason."""

from dataclasses import replace

from fuzz.reduce.program import leading_to
from fuzz.reduce.reduce import mute
from fuzz.runner import Runner
from fuzz.triage.confirm import compared
from fuzz.triage.failure import Failure
from oracles.case import Case
from oracles.verdict import Verdict


def unmasked(runner: Runner, failure: Failure) -> Failure:
    """The failure of a part of the program that the reference passes, or else the given one.

    Without this, each old bug that many programs have would hide new ones from a gate.
    """
    judgement, recipe = failure.judgement, failure.recipe
    reference = judgement.reference
    if not (recipe and reference and reference.verdict is Verdict.WRONG):
        return failure
    shared = {difference.path for difference in reference.differences}
    own = [found.path for found in judgement.outcome.differences if found.path not in shared]
    part = failure
    if judgement.verdict is Verdict.CRASH and judgement.against_other_build:
        part = mute(runner, failure)
    elif own:
        recipe, program = leading_to(runner, recipe, own[0])
        outcome = runner.run(case := Case.parse(program.source))
        if outcome.verdict.differs and not outcome.intended:
            part = replace(
                failure,
                judgement=compared(runner, case, outcome),
                recipe=recipe,
                features=program.feature_names,
            )
    return part if part.judgement.is_regression else failure
