"""Shares out the search's time among the screens and the real compiles."""

import collections
import re
from collections.abc import Callable

from fuzz.search.areas import SCHEDULING
from fuzz.search.plan import Plan
from fuzz.search.progress import points_of
from fuzz.search.trials import Sifting
from oracles.aim import Aim
from oracles.screening import Screen
from oracles.verdict import Outcome, Verdict

Way = Screen | None
"""None stands for a real compile."""

_WAYS: tuple[Way, ...] = None, Screen.OPERATORS, Screen.GRAPHS, Screen.GUARDS
_USUAL = 52, 22, 24, 2
_IN_A_HUNT = 72, 6, 20, 2
_FOR_OPERATORS = 20, 65, 15, 0
_BY_FILE = {
    r"^/": (25, 0, 75, 0),  # a user's own pass
    r"_dynamo/|^triton/|triton_kernel_wrap|_library/": (100, 0, 0, 0),
    r"_decomp/|_refs/|_prims|decomposition|_meta_reg|lowering\.py|/kernel/": _FOR_OPERATORS,
    r"_inductor/ir\.py|_subclasses/": (35, 40, 25, 0),
    r"fx/experimental/|_sympy/|sizevars": (35, 10, 15, 40),
    r"_functorch/|fx_passes/|pattern_matcher|constant_folding|_inductor/graph\.py": (25, 0, 75, 0),
    SCHEDULING: (75, 0, 25, 0),
}
"""The cheapest way that runs a file gets the most. For the scheduler, a screen only chooses."""
_HUNT_FROM = 3600
"""After so many seconds of the workers' time, single operators have had their pairs of choices."""
_IN_FIXED_LISTS = (Screen.OPERATORS, Screen.GRAPHS) * 3 + (Screen.GUARDS, Screen.GRAPHS)
_GUESSED_SECONDS = 0.5
_FAIR_TRIAL = 12
"""A way that has not come near the aim in so many turns, while another has, gets far less."""
_MOST_FAILURES = 3, 12
"""In a row, for a screen that has never worked, and for one that has."""


class Shares:
    """Only the campaign's event loop uses it."""

    def __init__(self, plan: Plan, aim: Aim | None, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._near = {*aim.points, *aim.enclosing} if aim else set()
        rows = ([_row(file) for file in aim.files] or [_FOR_OPERATORS]) if aim else []
        self._aimed = dict(zip(_WAYS, map(sum, zip(*rows, strict=True)), strict=False))
        self._usable = [way for way in _WAYS if way is None or _suits(plan, way)]
        self._spent: dict[Way, float] = collections.defaultdict(float)
        self._turns: collections.Counter[Way] = collections.Counter()
        self._came_near: set[Way] = set()
        self._failures: collections.Counter[Screen] = collections.Counter()
        self._worked: set[Screen] = set()
        self.unable: dict[str, str] = {}
        """The screens that were given up, each with the reason."""

    def _shares(self) -> dict[Way, float]:
        usual = _IN_A_HUNT if sum(self._spent.values()) > _HUNT_FROM else _USUAL
        shares = self._aimed or dict(zip(_WAYS, usual, strict=True))
        astray = {way for way in _WAYS[1:] if self._turns[way] >= _FAIR_TRIAL} - self._came_near
        chooses = {Screen.GRAPHS} if self._came_near == {None} else set()
        slowed = astray - chooses if self._came_near else set()
        return {w: shares[w] / (6 if w in slowed else 1) for w in self._usable if shares[w]}

    def next(self, *, can_screen: bool) -> Way:
        """The way that is furthest behind its share. `count` must follow."""
        shares = self._shares()
        way = (
            min(shares, key=lambda way: (self._spent[way] + _GUESSED_SECONDS) / shares[way])
            if can_screen
            else None
        )
        self._spent[way] += _GUESSED_SECONDS
        return way

    def beside(self, index: int) -> Screen | None:
        """The screen that goes with a program of a fixed list."""
        shares = self._aimed or dict.fromkeys(_WAYS, 1)
        in_turn = [
            screen for screen in _IN_FIXED_LISTS if screen in self._usable and shares[screen]
        ]
        return in_turn[index % len(in_turn)] if in_turn else None

    def count(self, way: Way, seconds: float, outcome: Outcome | None) -> None:
        self._spent[way] += seconds - _GUESSED_SECONDS
        self._turns[way] += 1
        if outcome and points_of(outcome) & self._near:
            self._came_near.add(way)

    def watch(self, sifting: Sifting) -> None:
        """Give up on a screen that compares nothing, or whose suspects are all false."""
        screen, outcome = sifting.screen, sifting.screened.outcome
        if sifting.trial.case.has_kernel:  # no screen runs one, so this says nothing of the screen
            return
        if sifting.compiled and not sifting.confirmed:
            why = f"real compiles do not bear it out ({outcome.message or 'single operators'})"
        elif outcome.verdict is Verdict.SKIPPED:
            why = outcome.message or "it compares nothing"
        else:
            self._worked.add(screen)
            self._failures[screen] = 0
            return
        self._failures[screen] += 1
        if self._failures[screen] >= _MOST_FAILURES[screen in self._worked]:
            self.give_up(screen, why)

    def give_up(self, screen: Screen, why: str) -> None:
        if screen in self._usable:
            self._usable.remove(screen)
            self.unable[screen.value] = why = " ".join(why.split())[:200]
            self._warn(f"going on without the screen of {screen.value}: {why}")


def _row(file: str) -> tuple[int, ...]:
    return next((row for files, row in _BY_FILE.items() if re.search(files, file)), _USUAL)


def _suits(plan: Plan, screen: Screen) -> bool:
    if not plan.screens:
        return False
    if plan.origins:
        return screen is Screen.GRAPHS and not all(case.has_kernel for case in plan.origins)
    return "tensors" in plan.focus or (screen is Screen.GUARDS and "guards" in plan.focus)
