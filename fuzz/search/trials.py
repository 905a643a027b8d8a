"""Makes one program and runs it. This is the part of the search that takes a worker's time."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from fuzz.runner import Runner
from fuzz.search.programs import CannotRewrite, generate, rewritten
from fuzz.values.failure import Failure
from fuzz.values.judgement import Judgement, same_failure
from generators import Program, Recipe
from generators.choices import affinity, quotes, uniform
from generators.rewrites import Leads
from oracles.case import Case
from oracles.screening import Screen, Screened
from oracles.verdict import Outcome, Verdict

_LET_THROUGH = 0.1
"""The share of programs that keep a known trigger, since other bugs may need it too."""
_CANDIDATES = 12
"""Of so many programs for Dynamo alone, which are quick to make, the most favoured one is run."""
_FAR = 10**9
"""Candidates have indices this far apart, where no campaign gets."""

Detours = Mapping[frozenset[str], str]
"""For each trigger to avoid, the one of its features that a program then does without."""


@dataclass(frozen=True)
class Trial:
    """A program, and how it fared. A rewritten one has no recipe."""

    recipe: Recipe | None
    program: Program | None
    case: Case
    outcome: Outcome
    history: tuple[str, ...]
    """The cases that its worker ran before it."""
    rewrites: tuple[str, ...] = ()
    fixes: tuple[str, ...] = ()
    """The built-in fixes that were on."""

    @property
    def features(self) -> frozenset[str]:
        return self.program.feature_names if self.program else frozenset()

    @property
    def failure(self) -> Failure | None:
        """What there is for triage to look into. Only the reference can excuse a label."""
        if not self.outcome.verdict.differs:
            return None
        judgement = Judgement(self.case, self.outcome, fixes=self.fixes)
        return Failure(
            judgement, self.case.source, self.recipe, self.features, history=self.history
        )


@dataclass(frozen=True)
class Sifting:
    """What came of screening one program."""

    screen: Screen
    trial: Trial
    """The program, with the screen's outcome, which is no verdict."""
    screened: Screened
    compiled: tuple[Trial, ...] = ()
    """The real compile of each suspect."""

    @property
    def confirmed(self) -> int:
        return sum(trial.outcome.verdict.differs for trial in self.compiled)

    @property
    def counts(self) -> dict[str, int]:
        is_compared = self.screened.outcome.verdict not in (Verdict.SKIPPED, Verdict.INVALID)
        return {
            "programs": int(is_compared),
            "calls": self.screened.calls,
            "confirmed": self.confirmed,
            "refuted": len(self.compiled) - self.confirmed,
        }


@dataclass(frozen=True)
class Growth:
    """How to rewrite a case, or the program of a recipe."""

    parent: Case | Recipe
    key: str
    """Decides each choice."""
    leads: Leads = field(default_factory=Leads)
    donor: Case | None = None
    has_passed: bool = False
    """Whether the parent is known to pass."""


def draw(runner: Runner, recipe: Recipe, detours: Detours) -> tuple[Recipe, Program]:
    """The recipe's program, most often without the triggers that it would have had."""
    if recipe.favoured and recipe.backend == "eager" and recipe.index < _FAR and not recipe.muted:
        recipe = _most_favoured(runner, recipe)
    program = generate(runner, recipe)
    features = program.feature_names
    muted = frozenset(name for trigger, name in detours.items() if trigger <= features)
    if not muted or uniform(f"{recipe.seed}/{recipe.index}/steer") < _LET_THROUGH:
        return recipe, program
    recipe = replace(recipe, muted=muted)
    return recipe, generate(runner, recipe)


def _most_favoured(runner: Runner, recipe: Recipe) -> Recipe:
    """A feature deep inside a statement is drawn only where that statement is."""
    scores: dict[Recipe, float] = {}
    for number in range(1, _CANDIDATES + 1):
        candidate = replace(recipe, index=recipe.index + number * _FAR)
        program = generate(runner, candidate)
        met = [_fit(item, program) for item in recipe.favoured]
        scores[candidate] = sum(met)
        if all(met):
            break
    return max(scores, key=scores.__getitem__)


def _fit(item: str, program: Program) -> float:
    if item.startswith('"'):
        return 2.0 * any(quotes(item, step.code) for step in program.steps)
    return max((affinity(item, feature) for feature in program.feature_names), default=0)


def try_program(runner: Runner, recipe: Recipe, detours: Detours) -> Trial:
    """Draw a program and run it."""
    recipe, program = draw(runner.for_search(), recipe, detours)
    return try_case(runner, Case.parse(program.source), recipe, program)


def try_growth(runner: Runner, growth: Growth, detours: Detours) -> Trial:
    """Rewrite a case and run it. A failure that the parent has too is the parent's."""
    parent, recipe, program = growth.parent, None, None
    if isinstance(parent, Recipe):
        recipe, program = draw(runner.for_search(), parent, detours)
        parent = Case.parse(program.source)
    try:
        case, rewrites = rewritten(
            runner.for_search(), parent, growth.key, growth.leads, growth.donor
        )
    except CannotRewrite:
        if recipe is None:
            raise
        rewrites = ()
    if not rewrites:
        return try_case(runner, parent, recipe, program)
    trial = replace(try_case(runner, case), rewrites=rewrites)
    if trial.failure and not trial.outcome.intended and not growth.has_passed:
        before = try_case(runner, parent, recipe, program)
        is_same = same_failure(parent, before.outcome, case, trial.outcome)
        if is_same or (recipe and before.failure and not before.outcome.intended):
            return before
    return trial


def try_case(
    runner: Runner, case: Case, recipe: Recipe | None = None, program: Program | None = None
) -> Trial:
    """Run a case as it is."""
    outcome, history = runner.search(case)
    return Trial(recipe, program, case, outcome, tuple(history[:-1]), fixes=runner.fixes)
