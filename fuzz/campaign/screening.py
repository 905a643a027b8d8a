"""Screens a campaign's programs, and has a real compile judge each suspect."""

import asyncio
import math

from fuzz.campaign.tally import Tally
from fuzz.reduce.program import leading_to
from fuzz.reports import console
from fuzz.runner import Runner
from fuzz.search.plan import Plan
from fuzz.search.programs import CannotRewrite, rewritten
from fuzz.search.progress import Progress
from fuzz.search.search import Search
from fuzz.search.shares import Shares
from fuzz.search.steering import Steering
from fuzz.search.trials import Detours, Growth, Sifting, Trial, draw, try_case
from generators import Program, Recipe
from oracles.case import Case
from oracles.screening import Screen, Suspect
from oracles.verdict import Outcome, Verdict


class Screener:
    """Only the campaign's event loop uses it. `sift` is what then runs on a thread."""

    def __init__(
        self,
        runner: Runner,
        plan: Plan,
        search: Search,
        steering: Steering,
        tally: Tally,
        progress: Progress | None,
    ) -> None:
        self._runner, self._plan, self._search = runner, plan, search
        self._steering, self._tally, self._progress = steering, tally, progress
        self._indices = {screen: iter(plan.indices()) for screen in Screen}
        self.shares = Shares(plan, search.aim, console.warn)
        self.outcomes: list[Outcome] = []
        """Of the latest screened program and its suspects. They count only towards the aim."""

    async def screen(
        self, screen: Screen, index: int | None = None, patience: float = math.inf
    ) -> Sifting | None:
        """By default the screen's next program. It looks for new bugs, so all fixes are on."""
        fixes = set(self._runner.build.fixes) - self._steering.faulty_fixes
        runner = self._runner.impatient(patience).with_fixes(fixes).for_search()
        index = next(self._indices[screen]) if index is None else index
        choice, detours = self._search.choose_to_screen(screen, index), self._steering.detours()
        assert not isinstance(choice.order, Case)
        try:
            sifting = await asyncio.to_thread(
                sift, runner, screen, choice.order, detours, remembers=self._plan.adaptive
            )
        except CannotRewrite as refusal:
            self._search.give_up(refusal)
            return None
        self._search.learn_from_screen(choice, sifting)
        self.shares.watch(sifting)
        self._tally.screened.update(sifting.counts)
        self.outcomes = [trial.outcome for trial in (sifting.trial, *sifting.compiled)]
        for outcome in self.outcomes:
            if self._progress:
                self._progress.count(outcome)
        return sifting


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
