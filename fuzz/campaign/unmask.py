"""Looks for a regression in a program that the reference fails too, for another reason."""

from dataclasses import replace

from fuzz.reduce.program import leading_to
from fuzz.reduce.reduce import mute
from fuzz.runner import Runner
from fuzz.search.programs import without
from fuzz.triage.confirm import compared
from fuzz.values.failure import Failure
from fuzz.values.judgement import Judgement
from generators import Program, Recipe
from oracles.case import Case
from oracles.verdict import Verdict


def unmasked(runner: Runner, failure: Failure) -> Failure:
    """The failure of a part of the program that the reference passes, or else the given one.

    Without this, each old bug that many programs have would hide new ones from a gate.
    """
    judgement, recipe = failure.judgement, failure.recipe
    reference = judgement.reference
    if recipe is None or reference is None or not judgement.against_other_build:
        return failure
    shared = {difference.path for difference in reference.differences}
    own = [found.path for found in judgement.outcome.differences if found.path not in shared]
    part = failure
    if reference.verdict is Verdict.WRONG and own:
        part = _retried(runner, failure, *leading_to(runner, recipe, own[0]))
    elif reference.verdict is Verdict.WRONG and judgement.verdict is Verdict.CRASH:
        part = mute(runner, failure)
    elif reference.verdict is Verdict.GRAPH_BREAK and judgement.verdict.fails:
        part = _retried(runner, failure, *without(runner, recipe, ["option.fullgraph"]))
    return part if part.judgement.is_regression else failure


def _retried(runner: Runner, failure: Failure, recipe: Recipe, program: Program) -> Failure:
    case, fixes = Case.parse(program.source), failure.judgement.fixes
    outcome = runner.with_fixes(fixes).run(case)
    if not outcome.verdict.differs:
        return failure
    judgement = compared(runner, Judgement(case, outcome, fixes=fixes))
    return replace(failure, judgement=judgement, recipe=recipe, features=program.feature_names)
