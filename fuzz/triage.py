"""Looks into failures: what the reference says, which features they need, and their least case."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from fuzz import signatures
from fuzz.findings import Finding
from fuzz.lab import Judgement, Lab
from fuzz.ledger import Ledger
from fuzz.minimizer.problem import STEADY_WIDTH, Problem
from fuzz.minimizer.program import blame, mute_features
from fuzz.minimizer.reduce import reduce, with_blame
from fuzz.steering import Plan, Steering
from generators import Recipe, generate
from oracles.case import Case
from oracles.verdict import Outcome, Verdict

_SECOND_LOOKS = {False: 6, True: 2}
"""How many hits of a crash a timed campaign shows to the fixes, by whether triage is ahead."""
_RELEARN_AT = 3, 9, 27, 81
"""A crash that gets so many hits may have a trigger that the steering has yet to learn."""


class Triage:
    """Any number of threads may bring failures."""

    def __init__(
        self, lab: Lab, ledger: Ledger, plan: Plan, steering: Steering, clock: Callable[[], float]
    ) -> None:
        self._lab, self._ledger, self._plan, self._steering = lab, ledger, plan, steering
        self._clock, self._lock = clock, ledger.lock
        self._guesses = ledger.known.triggers
        self._leads: list[tuple[Case, Outcome]] = []
        self._seen_symptoms: set[str] = set()

    def consider(
        self, case: Case, outcome: Outcome, recipe: Recipe | None, history: Sequence[str] = ()
    ) -> Finding | None:
        """Make a finding of a failure, or count it as a hit. Most graph breaks are neither."""
        finding = self._plain_repeat(case, outcome, recipe)
        finding = finding or self._examine(case, outcome, recipe, history)
        recurs = finding is not None and finding.hits in _RELEARN_AT and not outcome.is_anonymous
        if finding and recurs and recipe and self._plan.adaptive:
            problem = Problem(self._lab.alone(), Judgement(case, outcome))
            needed = generate(self._needed(problem, recipe)).feature_names
            with self._lock:
                finding.triggers.add(needed)
        return finding

    def _examine(
        self, case: Case, outcome: Outcome, recipe: Recipe | None, history: Sequence[str]
    ) -> Finding | None:
        if outcome.verdict is Verdict.GRAPH_BREAK:
            reference = self._lab.reference(case, outcome)
            if reference is None or reference.verdict is not Verdict.PASS:
                self._look_behind(Judgement(case, outcome, reference), recipe)
                return None
        judgement, features = self._lab.examine(case, outcome), None
        self._look_behind(judgement, recipe)
        if outcome.is_anonymous and not judgement.fixed_by and recipe is not None:
            judgement, recipe, features = self._blame(judgement, recipe)
        found = Finding(judgement.signature, judgement, recipe, case.source, self._clock())
        found.features = features
        finding = self._ledger.admit(found, history)
        if finding is found:  # a later hit has nothing to add
            for entry in filter(None, [found.bundled, found.stored]):
                for trigger in entry.triggers:
                    self._learn(frozenset(trigger))
        return finding

    def _plain_repeat(self, case: Case, outcome: Outcome, recipe: Recipe | None) -> Finding | None:
        """Count a crash that is known by its symptom, if a closer look could add nothing."""
        if outcome.is_anonymous and recipe is not None:
            return None
        symptom = signatures.symptom(case, outcome)
        with self._lock:
            finding = self._ledger.find(symptom, outcome.verdict)
            if finding is None or not outcome.verdict.fails:  # a graph break needs its reference
                return None
            settled = finding.judgement.is_regression or not self._lab.reference_differs
            if self._plan.adaptive:
                gates = self._lab.setup.other_python or self._lab.setup.target.patches
                keen = gates or finding.judgement.fixed_by  # for a case with this bug alone
                looks = _SECOND_LOOKS[self._lab.seats.triage_exceeds()]
                settled = settled or (finding.hits >= looks and not keen)
            else:
                settled = settled and not finding.follows(recipe)
            if not settled:
                return None
            finding.count(symptom, None)
            return finding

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
        self._learn(generate(recipe).feature_names)
        return recipe

    def _blame(
        self, judgement: Judgement, recipe: Recipe
    ) -> tuple[Judgement, Recipe, frozenset[str]]:
        """Name an anonymous failure after the features that it needs."""
        problem = Problem(self._lab, judgement)
        recipe = self._needed(problem, recipe)
        program, best = generate(recipe), problem.best
        if best.is_regression and not judgement.is_regression:  # a second bug has gone
            best = self._lab.examine(best.case, best.outcome)
        outcome = self._lab.earliest(best.case, best.outcome)
        case = with_blame(best.case, blame(program, outcome))
        return replace(best, case=case, outcome=outcome), recipe, program.feature_names

    def _look_behind(self, judgement: Judgement, recipe: Recipe | None) -> None:
        """If the reference crashes in another way, see whether the target has that bug too."""
        case, behind = judgement.case, judgement.reference
        if not (self._plan.adaptive and recipe and behind and behind.verdict is Verdict.CRASH):
            return
        busy = self._lab.seats.triage_exceeds()
        if self._lab.setup.other_python or busy or not self._is_new(case, behind):
            return
        if signatures.symptom(case, behind) != signatures.symptom(case, judgement.outcome):
            problem = Problem(self._lab.on_reference(), Judgement(case, behind))
            smaller = mute_features(problem, recipe)
            case = Case.parse(generate(smaller).source)
            outcome = self._lab.run(case)
            if outcome.verdict is Verdict.CRASH and not outcome.intended:
                self.consider(case, outcome, smaller)

    def _is_new(self, case: Case, outcome: Outcome) -> bool:
        """True once for each symptom that is no finding yet."""
        symptom = signatures.symptom(case, outcome)
        with self._lock:
            new = symptom not in self._seen_symptoms and not self._ledger.find(
                symptom, outcome.verdict
            )
            self._seen_symptoms.add(symptom)
        return new

    def minimize(self, finding: Finding, deadline: float) -> None:
        """Shrink a claimed finding until it is minimal or the time is up, and save it."""
        started = time.monotonic()
        jobs = self._lab.jobs
        width = jobs if finding.judgement.is_regression and jobs > 2 else max(1, jobs // 4)
        if not self._plan.adaptive:  # more would make the result depend on `--jobs`
            width = min(width, STEADY_WIDTH)
        problem = Problem(self._lab, finding.judgement, width, deadline, self._note_lead)
        reduction = reduce(problem, finding.recipe)
        finding.minimize_seconds = time.monotonic() - started
        if reduction.recipe is not None:
            finding.features = finding.features or generate(reduction.recipe).feature_names
            self._learn(finding.features)
        self._ledger.shrink(finding, reduction.judgement, reduction.finished)

    def _note_lead(self, case: Case, outcome: Outcome) -> None:
        if self._plan.adaptive and self._is_new(case, outcome):
            self._leads.append((case, outcome))

    def next_lead(self) -> tuple[Case, Outcome] | None:
        """A crash that turned up during a reduction, and is yet to be considered."""
        with self._lock:
            return self._leads.pop() if self._leads else None
