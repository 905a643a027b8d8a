"""Keeps a timed campaign's programs away from the bugs that it has already hit."""

import collections
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from fuzz.runner import Runner
from fuzz.search.programs import generate
from fuzz.triage.failure import Failure
from fuzz.triage.judgement import Judgement
from generators import Program, Recipe
from generators.choices import uniform
from oracles.case import Case
from oracles.verdict import Outcome

_LET_THROUGH = 0.1
"""The share of programs that keep a known trigger, since other bugs may need it too."""
_HISTORY_KEPT = 50

Detours = Mapping[frozenset[str], str]
"""For each trigger to avoid, the one of its features that a program then does without."""


@dataclass(frozen=True)
class Trial:
    """A program, and how it fared."""

    recipe: Recipe
    program: Program
    case: Case
    outcome: Outcome
    history: tuple[str, ...]
    """The last cases that its worker ran before it."""

    @property
    def failure(self) -> Failure | None:
        """What there is for triage to look into."""
        if not self.outcome.verdict.differs or self.outcome.intended:
            return None
        judgement, features = Judgement(self.case, self.outcome), self.program.feature_names
        return Failure(judgement, self.case.source, self.recipe, features, history=self.history)


def draw(runner: Runner, recipe: Recipe, detours: Detours) -> tuple[Recipe, Program]:
    """The recipe's program, most often without the triggers that it would have had."""
    program = generate(runner, recipe)
    features = program.feature_names
    muted = frozenset(name for trigger, name in detours.items() if trigger <= features)
    if not muted or uniform(f"{recipe.seed}/{recipe.index}/steer") < _LET_THROUGH:
        return recipe, program
    recipe = replace(recipe, muted=muted)
    return recipe, generate(runner, recipe)


def try_program(runner: Runner, recipe: Recipe, detours: Detours) -> Trial:
    """Draw a program and run it."""
    recipe, program = draw(runner.for_search(), recipe, detours)
    case = Case.parse(program.source)
    outcome, history = runner.search(case)
    return Trial(recipe, program, case, outcome, tuple(history[-1 - _HISTORY_KEPT : -1]))


class Steering:
    """The triggers that a campaign has hit, and how often it has used each feature."""

    def __init__(self) -> None:
        self.triggers: set[frozenset[str]] = set()
        self._uses: collections.Counter[str] = collections.Counter()

    def avoid(self, triggers: Iterable[Iterable[str] | None]) -> None:
        """Note that each of these sets of features brings on a bug."""
        self.triggers.update(frozenset(trigger) for trigger in triggers if trigger)

    def avoids(self, features: frozenset[str]) -> bool:
        return any(trigger <= features for trigger in self.triggers)

    def count(self, program: Program) -> None:
        self._uses.update(program.feature_names)

    def detours(self) -> Detours:
        """Muting the rarest feature of a trigger takes the least from the search."""
        return {t: min(sorted(t), key=self._uses.__getitem__) for t in self.triggers}
