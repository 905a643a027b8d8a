"""The stages that shrink a failure, and the check that the result still is that failure."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from fuzz.reduce.problem import Problem
from fuzz.reduce.program import drop_steps, last_features, mute_features
from fuzz.reduce.source import shrink_source, take_earliest_stage
from fuzz.runner import Runner
from fuzz.search.programs import generate
from fuzz.triage.confirm import confirmed, examine, with_earliest_stage
from fuzz.values.failure import Failure, Features
from fuzz.values.judgement import Judgement, same_failure
from oracles.case import Case
from oracles.worker.limits import Cancelled


@dataclass(frozen=True)
class Reduction:
    """A smaller case of a failure."""

    judgement: Judgement
    finished: bool
    """False if the runner stopped before the passes had run to their end."""
    trigger: Features | None = None
    """The generator features that the failure needs, if the reduction found them."""
    other_crashes: tuple[Judgement, ...] = ()
    """One candidate for each other way in which candidates crashed."""


def mute(runner: Runner, failure: Failure, guesses: Iterable[Features] = ()) -> Failure:
    """A generated failure without the features that it does not need, and named after the rest.

    Each guess is what another failure needed.
    """
    assert failure.recipe is not None
    problem = Problem(runner, failure.judgement)
    recipe = mute_features(problem, failure.recipe, guesses)
    take_earliest_stage(problem)  # what is left may pass under the back end that it names
    program, best = generate(runner, recipe), problem.best
    if best.is_regression and not failure.judgement.is_regression:  # a second bug has gone
        best = examine(runner, best)
    best = with_earliest_stage(runner, best)
    named = replace(best, needs=last_features(program, best.outcome.where))
    return replace(
        failure, judgement=named, recipe=recipe, features=program.feature_names, is_trigger=True
    )


def reduce(runner: Runner, failure: Failure) -> Reduction:
    """Shrink a failure as far as it goes, or until the runner stops."""
    problem, recipe, trigger = Problem(runner, failure.judgement), failure.recipe, failure.trigger
    finished = True
    try:
        if recipe is not None and problem.first([(True, generate(runner, recipe).source)]):
            program = generate(runner, recipe if trigger else mute_features(problem, recipe))
            trigger = program.feature_names
            drop_steps(problem, program)
        shrink_source(problem)
    except Cancelled:
        finished = False
    return Reduction(problem.best, finished, trigger, tuple(problem.other_crashes.values()))


def verify(runner: Runner, original: Judgement, reduction: Reduction) -> Reduction:
    """The reduction if its case fails in a fresh process as the original did, else the original."""
    smaller, case = reduction.judgement, reduction.judgement.case
    outcome = runner.with_fixes(smaller.fixes).run(case, fresh=True)
    if same_failure(original.case, original.outcome, case, outcome):
        result = examine(runner, replace(smaller, outcome=outcome, behind=()))
        result = confirmed(runner, result) if outcome.acted or runner.aim else result
        is_sound = result.verdict is original.verdict and bool(result.faulty_fixes) <= bool(
            original.faulty_fixes
        )
        if is_sound and (result.is_regression or not original.is_regression):
            return replace(reduction, judgement=original if _grew(original.case, case) else result)
    return replace(reduction, judgement=original, finished=False)


def _grew(before: Case, after: Case) -> bool:
    """Whether it has both more lines and more text. Suiting a case to a GPU may add text."""
    return after.lines > before.lines and len(after.source) > len(before.source)
