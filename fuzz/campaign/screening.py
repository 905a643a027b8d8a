"""Makes one program, screens it, and has a real compile judge each suspect."""

from fuzz.reduce.program import leading_to
from fuzz.runner import Runner
from fuzz.search.programs import rewritten
from fuzz.search.trials import Detours, Growth, Sifting, Trial, draw, try_case
from generators import Program, Recipe
from oracles.case import Case
from oracles.screening import Screen, Suspect
from oracles.verdict import Outcome, Verdict


def sift(
    runner: Runner, screen: Screen, order: Recipe | Growth, detours: Detours, *, remembers: bool
) -> Sifting:
    """The calls of a program for the graph screen go through the operator screen too."""
    recipe, program = None, None
    if isinstance(order, Recipe):
        (recipe, program), key = draw(runner, order, detours), f"{order.seed}/{order.index}"
        case = Case.parse(program.source)
    else:
        assert isinstance(order.parent, Case)
        case, key = (
            rewritten(runner, order.parent, order.key, order.leads, order.donor)[0],
            order.key,
        )
    screens = [screen, *[Screen.OPERATORS] * (screen is Screen.GRAPHS)]
    screened = runner.screen(case, screens, key, remembers)
    trial, runner = (
        Trial(recipe, program, case, screened.outcome, ()),
        runner.with_fixes(screened.fixes),
    )
    compiled = (_judged(runner, suspect, trial) for suspect in screened.suspects)
    return Sifting(screen, trial, screened, tuple(filter(None, compiled)))


def _judged(runner: Runner, suspect: Suspect, whole: Trial) -> Trial | None:
    """None if the reference is another build whose screen says the same, as for an old bug."""
    if suspect.source:
        case = Case.parse(suspect.source)
        old = runner.screen_reference(case)
        return None if old and old.verdict.fails else try_case(runner, case)
    if suspect.resized and whole.program:
        return try_case(runner, _case(whole.program.called_again(suspect.resized)))
    old = runner.screen_reference(whole.case) or Outcome(Verdict.PASS)
    shared = {difference.path for difference in old.differences}
    paths = [found.path for found in whole.outcome.differences if found.path not in shared]
    if old.verdict is Verdict.CRASH or (old.verdict is whole.outcome.verdict and not paths):
        return None
    if paths and whole.recipe:
        recipe, part = leading_to(runner, whole.recipe, paths[0])
        if (trial := try_case(runner, _case(part), recipe, part)).failure or part == whole.program:
            return trial
    return try_case(runner, whole.case, whole.recipe, whole.program)


def _case(program: Program) -> Case:
    return Case.parse(program.source)
