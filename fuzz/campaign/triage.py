"""Looks into failures: what the reference says, which features they need, and their least case."""

import collections
import contextlib
import functools
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from fuzz.campaign.backlog import Backlog, Kind
from fuzz.campaign.findings import Finding
from fuzz.campaign.ledger import Ledger
from fuzz.reduce.problem import STEADY_WIDTH, OutOfTime, Problem
from fuzz.reduce.program import blame, mute_features
from fuzz.reduce.reduce import reduce, with_blame
from fuzz.reduce.source import take_earliest_stage
from fuzz.runner import Runner
from fuzz.search.programs import generate
from fuzz.search.steering import Plan, Steering
from fuzz.triage import signatures
from fuzz.triage.confirm import compared, earliest, examine, explained
from fuzz.triage.judgement import Judgement, same_failure
from generators import Recipe
from oracles.case import Case
from oracles.verdict import Outcome, Verdict

_MINIMIZE_SECONDS = 180
_SECOND_LOOKS = 4
"""How many hits of a crash a timed campaign shows to the fixes."""
_LEARN_AT = 2, 4, 8, 16, 32, 64
"""A crash that gets past the steering so often is searched for one more trigger."""


class Triage:
    """Any number of threads may bring failures."""

    def __init__(
        self,
        runner: Runner,
        ledger: Ledger,
        plan: Plan,
        steering: Steering,
        clock: Callable[[], float],
        deadline: float,
    ) -> None:
        """After `deadline`, a time of `time.monotonic`, there is only time to confirm and save."""
        self.backlog = Backlog()
        self.unexamined = 0
        """How many failures are yet to become findings or hits."""
        self._runner, self._ledger, self._plan, self._steering = runner, ledger, plan, steering
        self._clock, self._deadline, self._lock = clock, deadline, ledger.lock
        self._guesses = ledger.known.triggers
        self._unsteered: collections.Counter[str] = collections.Counter()
        self._followed: set[str] = set()

    def consider(
        self,
        case: Case,
        outcome: Outcome,
        recipe: Recipe | None,
        history: Sequence[str] = (),
        *,
        may_wait: bool = False,
    ) -> Finding | None:
        """Make a finding of a failure, or count it as a hit. Most graph breaks are neither.

        With `may_wait`, a failure that is no regression goes to the backlog.
        """
        if recipe and self._plan.adaptive and outcome.verdict.fails and not outcome.is_anonymous:
            self._steer_round(Judgement(case, outcome), recipe)
        if finding := self._plain_repeat(Judgement(case, outcome), recipe):
            return finding
        failure = compared(self._runner, case, outcome)
        self._note_other_crash(failure, recipe)
        if outcome.verdict is Verdict.GRAPH_BREAK and not failure.is_regression:
            return None
        if finding := self._plain_repeat(failure, recipe):
            return finding
        with self._lock:
            self.unexamined += 1
        examine = functools.partial(self._examine, failure, recipe, history)
        if failure.is_regression or not may_wait:
            return examine()
        self.backlog.add(Kind.ANONYMOUS if outcome.is_anonymous else Kind.NAMED, examine)
        return None

    def _examine(
        self, failure: Judgement, recipe: Recipe | None, history: Sequence[str]
    ) -> Finding:
        finding = self._plain_repeat(failure, recipe) or self._admit(failure, recipe, history)
        with self._lock:
            self.unexamined -= 1
        return finding

    def _admit(self, failure: Judgement, recipe: Recipe | None, history: Sequence[str]) -> Finding:
        judgement, features = explained(self._runner, failure), None
        if failure.outcome.is_anonymous and not judgement.fixed_by and recipe is not None:
            with contextlib.suppress(OutOfTime):
                judgement, recipe, features = self._blame(judgement, recipe)
        found = Finding(judgement.signature, judgement, recipe, failure.case.source, self._clock())
        found.features = features
        finding = self._ledger.admit(found, history)
        if finding is found:  # a later hit has nothing to add
            for entry in filter(None, [found.bundled, found.stored]):
                for trigger in entry.triggers:
                    self._learn(frozenset(trigger))
        return finding

    def _plain_repeat(self, failure: Judgement, recipe: Recipe | None) -> Finding | None:
        """Count a crash that is known by its symptom, if a closer look could add nothing."""
        outcome = failure.outcome
        if (outcome.is_anonymous and recipe is not None) or not outcome.verdict.fails:
            return None
        symptom = signatures.symptom(failure.case, outcome)
        with self._lock:
            finding = self._ledger.find(symptom, outcome.verdict)
            if finding is None or self._may_improve(failure, recipe, finding):
                return None
            finding.count(symptom, None)
            return finding

    def _may_improve(self, failure: Judgement, recipe: Recipe | None, finding: Finding) -> bool:
        """Whether another hit may be a better case: an earlier one, or one with this bug alone."""
        if not self._plan.adaptive and finding.follows(recipe):
            return True
        if finding.judgement.is_regression or not self._runner.reference_differs:
            return False
        if failure.reference is not None:
            return failure.is_regression
        setup = self._runner.setup
        keen = setup.other_python or setup.target.patches or finding.judgement.fixed_by
        return bool(keen) or finding.hits < _SECOND_LOOKS or not self._plan.adaptive

    def _steer_round(self, crash: Judgement, recipe: Recipe) -> None:
        """A crash hides all else in its program, so this does not wait until it is a finding."""
        symptom = signatures.symptom(crash.case, crash.outcome)
        if bundled := self._ledger.known.bundled(symptom):
            for trigger in bundled.triggers:
                self._learn(frozenset(trigger))

        def find_trigger() -> None:
            needed = generate(
                self._runner, self._needed(Problem(self._runner.alone(), crash), recipe)
            ).feature_names
            with self._lock:
                if finding := self._ledger.find(symptom, crash.verdict):
                    finding.triggers.add(needed)

        if not self._steering.avoids(generate(self._runner, recipe)):
            with self._lock:
                self._unsteered[symptom] += 1
                if self._unsteered[symptom] in _LEARN_AT:
                    self.backlog.add(Kind.TRIGGER, find_trigger)

    def _learn(self, trigger: frozenset[str]) -> None:
        """These features bring on a bug that this campaign has hit."""
        with self._lock:
            self._guesses.add(trigger)
        self._steering.avoid(trigger)

    def _needed(self, problem: Problem, recipe: Recipe) -> Recipe:
        """The recipe with no feature to spare. What is left of it is a trigger."""
        with self._lock:  # guesses depend on what came before, which a fixed list must not
            guesses = sorted(map(sorted, self._guesses), key=len) if self._plan.adaptive else []
        recipe = mute_features(problem, recipe, map(frozenset, guesses))
        self._learn(generate(self._runner, recipe).feature_names)
        return recipe

    def _blame(
        self, judgement: Judgement, recipe: Recipe
    ) -> tuple[Judgement, Recipe, frozenset[str]]:
        """Name an anonymous failure after the features that it needs.

        A regression goes without that name rather than be lost. Another failure would then pass
        for a new bug, so it does not.
        """
        deadline = self._deadline if judgement.is_regression else float("inf")
        problem = Problem(self._runner, judgement, deadline=deadline)
        recipe = self._needed(problem, recipe)
        take_earliest_stage(problem)  # what is left may pass under the back end that it names
        program, best = generate(self._runner, recipe), problem.best
        if best.is_regression and not judgement.is_regression:  # a second bug has gone
            best = examine(self._runner, best.case, best.outcome)
        outcome = earliest(self._runner, best.case, best.outcome)
        case = with_blame(best.case, blame(program, outcome))
        return replace(best, case=case, outcome=outcome), recipe, program.feature_names

    def _note_other_crash(self, failure: Judgement, recipe: Recipe | None) -> None:
        """If the reference crashes in another way, the target may have that bug too."""
        case, behind = failure.case, failure.reference
        if not (self._plan.adaptive and recipe and behind and behind.verdict is Verdict.CRASH):
            return
        differs = not same_failure(case, failure.outcome, case, behind)
        if differs and not self._runner.setup.other_python and self._is_new(case, behind):
            self.backlog.add(Kind.LEAD, lambda: self._look_behind(Judgement(case, behind), recipe))

    def _look_behind(self, on_reference: Judgement, recipe: Recipe) -> None:
        smaller = mute_features(Problem(self._runner.on_reference(), on_reference), recipe)
        case = Case.parse(generate(self._runner, smaller).source)
        outcome = self._runner.run(case)
        if outcome.verdict is Verdict.CRASH and not outcome.intended:
            self.consider(case, outcome, smaller)

    def _is_new(self, case: Case, outcome: Outcome) -> bool:
        """True once for each place in torch, unless the crash is a finding already."""
        symptom = signatures.symptom(case, outcome)
        with self._lock:
            seen = (outcome.where or symptom) in self._followed
            self._followed.add(outcome.where or symptom)
            return not seen and not self._ledger.find(symptom, outcome.verdict)

    def minimize(self, finding: Finding) -> None:
        """Shrink a claimed finding until it is minimal or the time is up, and save it."""
        started = time.monotonic()
        jobs, deadline = self._runner.jobs, min(started + _MINIMIZE_SECONDS, self._deadline)
        width = jobs if finding.judgement.is_regression and jobs > 2 else max(1, jobs // 4)
        if not self._plan.adaptive:  # more would make the result depend on `--jobs`
            width = min(width, STEADY_WIDTH)
        problem = Problem(self._runner, finding.judgement, width, deadline, self._note_lead)
        reduction = reduce(problem, finding.recipe)
        finding.minimize_seconds = time.monotonic() - started
        if reduction.recipe is not None:
            finding.features = (
                finding.features or generate(self._runner, reduction.recipe).feature_names
            )
            self._learn(finding.features)
        self._ledger.shrink(finding, reduction.judgement, reduction.finished)

    def _note_lead(self, case: Case, outcome: Outcome) -> None:
        if self._plan.adaptive and self._is_new(case, outcome):
            self.backlog.add(Kind.LEAD, lambda: self.consider(case, outcome, None))
