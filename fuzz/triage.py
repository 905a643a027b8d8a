"""Turns failures into findings: names them, confirms them, saves them, and has them minimized."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from corpus import BUNDLED, Corpus
from fuzz import signatures
from fuzz.findings import Finding, key
from fuzz.known import KnownBugs
from fuzz.lab import Judgement, Lab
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
    """The findings of one campaign. Any number of threads may bring failures."""

    def __init__(
        self,
        lab: Lab,
        corpus: Corpus,
        plan: Plan,
        steering: Steering,
        clock: Callable[[], float],
        announce: Callable[[str, Finding], None],
    ) -> None:
        self.findings: dict[str, Finding] = {}
        """By their keys."""
        self._leads: list[tuple[Case, Outcome]] = []
        self._lab, self._corpus, self._plan, self._steering = lab, corpus, plan, steering
        self._clock, self._announce = clock, announce
        self.campaign = f"{plan.seed}-{os.urandom(4).hex()}"
        self._stored = corpus.entries()
        build = lab.record(Verdict.PASS, "")
        self._known = KnownBugs(Corpus(BUNDLED).entries(), self._stored, build)
        self._guesses = self._known.triggers
        self._folded: dict[str, Finding] = {}
        self._claimed: set[str] = set()
        self._seen_symptoms: set[str] = set()
        self._lock = threading.RLock()
        self._turns: dict[str, threading.Lock] = {}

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
        found.features, found.bundled = features, self._known.bundled(found.signature)
        with self._lock:
            turn = self._turns.setdefault(found.key, threading.Lock())
        with turn:
            return self._admit(found, history)

    def _plain_repeat(self, case: Case, outcome: Outcome, recipe: Recipe | None) -> Finding | None:
        """Count a crash that is known by its symptom, if a closer look could add nothing."""
        if outcome.is_anonymous and recipe is not None:
            return None
        symptom = signatures.symptom(case, outcome)
        with self._lock:
            finding = self._find(key(symptom, outcome.verdict, self._known.bundled(symptom)))
            if finding is None or not outcome.verdict.fails:  # a graph break needs its reference
                return None
            settled = finding.judgement.is_regression or not self._lab.reference_differs
            if self._plan.adaptive:
                gates = self._lab.setup.other_python or self._lab.setup.target.patches
                keen = gates or finding.judgement.fixed_by  # for a case with this bug alone
                settled = settled or (finding.hits >= _SECOND_LOOKS[self._is_ahead] and not keen)
            else:
                settled = settled and _position(finding.recipe) < _position(recipe)
            if not settled:
                return None
            finding.count(symptom, None)
            return finding

    @property
    def _is_ahead(self) -> bool:
        """Whether triage has had more time than the search, so that it does only what it must."""
        return self._lab.seats.spent["triage"] > self._lab.seats.spent["search"]

    def _find(self, name: str) -> Finding | None:
        return self.findings.get(name) or self._folded.get(name)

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
        if self._lab.setup.other_python or self._is_ahead or not self._is_new(case, behind):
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
            name = key(symptom, outcome.verdict, self._known.bundled(symptom))
            new = symptom not in self._seen_symptoms and self._find(name) is None
            self._seen_symptoms.add(symptom)
        return new

    def _admit(self, found: Finding, history: Sequence[str]) -> Finding:
        with self._lock:
            earlier = self._find(found.key)
            if earlier is not None:
                earlier.count(found.signature, found.features)
                if not self._improves(found, earlier):
                    return earlier
        found.judgement = self._lab.confirmed(found.judgement)
        with self._lock:
            if found.judgement.verdict is Verdict.FLAKY:
                if earlier is not None:
                    return earlier
                found.signature, found.bundled = found.judgement.signature, None
                found.history = list(history[-51:-1])
                if repeated := self._find(found.key):
                    repeated.count(found.signature, found.features)
                    return repeated
            if earlier is not None:
                found.hits = 0
                found.absorb(earlier)
                self._claimed.discard(found.key)
            self.findings[found.key] = found
            self._adopt_stored(found)
            for entry in filter(None, [found.bundled, found.stored]):
                for trigger in entry.triggers:
                    self._learn(frozenset(trigger))
            self._save(found)
            if earlier is None or found.judgement.is_regression > earlier.judgement.is_regression:
                self._announce("found", found)
            return found

    def _improves(self, found: Finding, earlier: Finding) -> bool:
        """A case that the reference passes shows one bug alone. In a fixed list, the first wins."""
        if found.judgement.is_regression != earlier.judgement.is_regression:
            return found.judgement.is_regression and found.key not in self._folded
        return not self._plan.adaptive and _position(found.recipe) < _position(earlier.recipe)

    def _adopt_stored(self, found: Finding) -> None:
        """A bug that the corpus holds in minimized form needs no second reduction."""
        for entry in self._stored:
            as_telling = entry.reference == "pass" or not found.judgement.is_regression
            same = found.signature in entry.signatures or found.id == entry.id
            if same and entry.minimized and as_telling:
                found.stored = entry

    def _save(self, finding: Finding) -> None:
        listed = self._known.includes(finding.signature, finding.group)
        finding.known = listed and not self._is_introduced(finding)
        bundled = finding.bundled or self._known.bundled(finding.group)
        finding.known_as = bundled.id if bundled and finding.known else None
        entry = finding.entry(self._lab, self.campaign, self._plan.seed)
        self._corpus.add(entry, finding.files(self._lab))
        finding.path = self._corpus.case_path(entry)

    def _is_introduced(self, finding: Finding) -> bool:
        """A patch that brings on a bundled bug's symptom has still broken something."""
        patched = bool(self._lab.setup.target.patches) and not finding.judgement.fixed_by
        stored = any(finding.signature in entry.signatures for entry in self._stored)
        return patched and finding.judgement.is_regression and not stored

    def save_all(self) -> None:
        """Bring the hits in the corpus up to date."""
        with self._lock:
            for finding in self.findings.values():
                if finding.hits > 1:
                    self._save(finding)

    def claim(self, eligible: Callable[[Finding], bool]) -> Finding | None:
        """The finding most worth minimizing now: regressions, then new bugs, then known ones."""
        with self._lock:
            waiting = [
                finding
                for finding in self.findings.values()
                if finding.key not in self._claimed and not finding.is_minimized
                if finding.judgement.verdict is not Verdict.FLAKY
                if eligible(finding)
            ]
            done = {f.group for f in self.findings.values() if f.key in self._claimed}
            best = min(
                waiting,
                key=lambda f: (f.group in done, not f.judgement.is_regression, f.known, -f.hits),
                default=None,
            )
            if best is not None:
                self._claimed.add(best.key)
            return best

    def minimize(self, finding: Finding, deadline: float) -> None:
        """Shrink a claimed finding until it is minimal or the time is up, and save it."""
        started = time.monotonic()
        jobs = self._lab.jobs
        width = jobs if finding.judgement.is_regression and jobs > 2 else max(1, jobs // 4)
        if not self._plan.adaptive:  # more would make the result depend on `--jobs`
            width = min(width, STEADY_WIDTH)
        problem = Problem(self._lab, finding.judgement, width, deadline, self._note_lead)
        reduction = reduce(problem, finding.recipe)
        with self._lock:
            if self.findings.get(finding.key) is not finding:
                return  # a better case took its place meanwhile
            finding.judgement, finding.minimized = reduction.judgement, reduction.finished
            finding.minimize_seconds = time.monotonic() - started
            if reduction.recipe is not None:
                finding.features = finding.features or generate(reduction.recipe).feature_names
                self._learn(finding.features)
            self._save(finding)
            if not self._fold(finding) and finding.minimized:
                self._announce("minimized", finding)

    def _note_lead(self, case: Case, outcome: Outcome) -> None:
        if self._plan.adaptive and self._is_new(case, outcome):
            self._leads.append((case, outcome))

    def next_lead(self) -> tuple[Case, Outcome] | None:
        """A crash that turned up during a reduction, and is yet to be considered."""
        with self._lock:
            return self._leads.pop() if self._leads else None

    def _fold(self, finding: Finding) -> bool:
        """In a timed campaign, a finding joins an earlier one that minimized to the same form."""
        if not (self._plan.adaptive and finding.minimized):
            return False
        for other in self.findings.values():
            alike = (
                other.group == finding.group
                and other.judgement.verdict is finding.judgement.verdict
            )
            if other is not finding and other.is_minimized and alike:
                other.absorb(finding)
                self._folded.update(dict.fromkeys([finding.key, *other.aliases], other))
                del self.findings[finding.key]
                self._save(other)
                self._corpus.absorb(other.id, finding.id, counted=self.campaign)
                self._announce(f"joined with {other.id}", finding)
                return True
        return False


def _position(recipe: Recipe | None) -> float:
    return float("inf") if recipe is None else recipe.index
