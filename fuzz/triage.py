"""Turns failures into findings: names them, confirms them, saves them, and has them minimized."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from corpus import BUNDLED, Corpus
from fuzz import signatures
from fuzz.findings import Finding, KnownBugs
from fuzz.lab import Judgement, Lab
from fuzz.minimizer.problem import Problem
from fuzz.minimizer.program import blame, mute_features
from fuzz.minimizer.reduce import reduce, with_blame
from fuzz.steering import Plan, Steering
from generators import Recipe, generate
from oracles.case import Case
from oracles.verdict import Outcome, Verdict

_SECOND_LOOKS = 4
"""How many hits of one crash a timed campaign shows to the fixed implementation."""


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
        self._leads: list[tuple[Case, Outcome]] = []
        self._lab, self._corpus, self._plan, self._steering = lab, corpus, plan, steering
        self._clock, self._announce = clock, announce
        self.campaign = f"{plan.seed}-{os.urandom(4).hex()}"
        self._stored = corpus.entries()
        self._known = KnownBugs(
            [*Corpus(BUNDLED).entries(), *self._stored], lab.record(Verdict.PASS, "")
        )
        self._guesses = {frozenset(e.features) for e in self._known.entries if e.features}
        self._folded: dict[str, Finding] = {}
        self._claimed: set[str] = set()
        self._seen_symptoms: set[str] = set()
        self._lock = threading.RLock()
        self._signature_locks: dict[str, threading.Lock] = {}

    def consider(
        self, case: Case, outcome: Outcome, recipe: Recipe | None, history: Sequence[str] = ()
    ) -> Finding | None:
        """Make a finding of a failure, or count it as a hit. Most graph breaks are neither."""
        if repeated := self._plain_repeat(case, outcome, recipe):
            return repeated
        if outcome.verdict is Verdict.GRAPH_BREAK:
            reference = self._lab.reference(case, outcome)
            if reference is None or reference.verdict is not Verdict.PASS:
                self._look_behind(Judgement(case, outcome, reference), recipe)
                return None
        judgement, features = self._lab.examine(case, outcome), None
        self._look_behind(judgement, recipe)
        if outcome.verdict is Verdict.WRONG and not judgement.fixed_by and recipe is not None:
            judgement, recipe, features = self._blame(judgement, recipe)
        found = Finding(judgement.signature, judgement, recipe, case.source, self._clock())
        found.features = features
        with self._lock:
            turn = self._signature_locks.setdefault(found.signature, threading.Lock())
        with turn:
            return self._admit(found, history)

    def _plain_repeat(self, case: Case, outcome: Outcome, recipe: Recipe | None) -> Finding | None:
        """Count a crash that is known by its symptom, if a closer look could add nothing."""
        with self._lock:
            finding = self._find(signatures.symptom(case, outcome))
            if finding is None or not outcome.verdict.fails:  # a graph break needs its reference
                return None
            settled = finding.judgement.is_regression or not self._lab.reference_differs
            if self._plan.adaptive:
                gates = self._lab.setup.other_python or self._lab.setup.target.patches
                settled = settled or (finding.hits >= _SECOND_LOOKS and not gates)
            else:
                settled = settled and _position(finding.recipe) < _position(recipe)
            finding.hits += settled
            return finding if settled else None

    def _find(self, signature: str) -> Finding | None:
        return self.findings.get(signature) or self._folded.get(signature)

    def _blame(
        self, judgement: Judgement, recipe: Recipe
    ) -> tuple[Judgement, Recipe, frozenset[str]]:
        """Wrong results all look alike, so each is named after the features that it needs."""
        with self._lock:  # guesses depend on what came before, which a fixed list must not
            guesses = sorted(map(sorted, self._guesses), key=len) if self._plan.adaptive else []
        problem = Problem(self._lab, judgement)
        recipe = mute_features(problem, recipe, map(frozenset, guesses))
        program, best = generate(recipe), problem.best
        outcome = self._lab.earliest(best.case, best.outcome)
        with self._lock:
            self._guesses.add(program.feature_names)
        self._steering.avoid(program.feature_names)
        case = with_blame(best.case, blame(program, outcome))
        return replace(best, case=case, outcome=outcome), recipe, program.feature_names

    def _look_behind(self, judgement: Judgement, recipe: Recipe | None) -> None:
        """If the reference crashes in another way, see whether the target has that bug too."""
        case, behind = judgement.case, judgement.reference
        if not (self._plan.adaptive and recipe and behind and behind.verdict is Verdict.CRASH):
            return
        if self._lab.setup.other_python or not self._is_new(case, behind):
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
            new = symptom not in self._seen_symptoms and self._find(symptom) is None
            self._seen_symptoms.add(symptom)
        return new

    def _admit(self, found: Finding, history: Sequence[str]) -> Finding:
        with self._lock:
            earlier = self._find(found.signature)
            if earlier is not None:
                earlier.hits += 1
                if not self._improves(found, earlier):
                    return earlier
        found.judgement = self._lab.confirmed(found.judgement)
        with self._lock:
            if found.judgement.verdict is Verdict.FLAKY:
                if earlier is not None:
                    return earlier
                found.signature, found.history = found.judgement.signature, list(history[-51:-1])
                if repeated := self._find(found.signature):
                    repeated.hits += 1
                    return repeated
            if earlier is not None:
                found.hits, found.first_seconds = earlier.hits, earlier.first_seconds
                self._claimed.discard(found.signature)
            self.findings[found.signature] = found
            self._adopt_stored(found)
            self._save(found)
            if earlier is None or found.judgement.is_regression > earlier.judgement.is_regression:
                self._announce("found", found)
            return found

    def _improves(self, found: Finding, earlier: Finding) -> bool:
        """A case that the reference passes shows one bug alone. In a fixed list, the first wins."""
        if found.judgement.is_regression != earlier.judgement.is_regression:
            return found.judgement.is_regression and found.signature not in self._folded
        return not self._plan.adaptive and _position(found.recipe) < _position(earlier.recipe)

    def _adopt_stored(self, found: Finding) -> None:
        """A bug that the corpus holds in minimized form needs no second reduction."""
        for entry in self._stored:
            as_telling = entry.reference == "pass" or not found.judgement.is_regression
            if found.signature in entry.signatures and entry.minimized and as_telling:
                found.stored = entry
                found.features = found.features or frozenset(entry.features)

    def _save(self, finding: Finding) -> None:
        finding.known = self._known.includes(finding) and not self._is_introduced(finding)
        entry = finding.entry(self._lab, self.campaign, self._plan.seed)
        self._corpus.add(entry, finding.files(self._lab))
        finding.path = self._corpus.case_path(entry)
        if finding.features is not None:
            self._steering.avoid(finding.features)
            self._guesses.add(finding.features)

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
                if finding.signature not in self._claimed and not finding.is_minimized
                if finding.judgement.verdict is not Verdict.FLAKY
                if eligible(finding)
            ]
            done = {f.group for f in self.findings.values() if f.signature in self._claimed}
            best = min(
                waiting,
                key=lambda f: (f.group in done, not f.judgement.is_regression, f.known, -f.hits),
                default=None,
            )
            if best is not None:
                self._claimed.add(best.signature)
            return best

    def minimize(self, finding: Finding, deadline: float) -> None:
        """Shrink a claimed finding until it is minimal or the time is up, and save it."""
        started = time.monotonic()
        jobs = self._lab.jobs
        width = jobs if finding.judgement.is_regression and jobs > 2 else max(1, jobs // 4)
        problem = Problem(self._lab, finding.judgement, width, deadline, self._note_lead)
        reduction = reduce(problem, finding.recipe)
        with self._lock:
            if self.findings.get(finding.signature) is not finding:
                return  # a better case took its place meanwhile
            finding.judgement, finding.minimized = reduction.judgement, reduction.finished
            finding.minimize_seconds = time.monotonic() - started
            if reduction.recipe is not None:
                finding.features = finding.features or generate(reduction.recipe).feature_names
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
                other.hits += finding.hits
                other.aliases += [finding.signature, *finding.aliases]
                other.first_seconds = min(other.first_seconds, finding.first_seconds)
                self._folded.update(dict.fromkeys(other.aliases, other))
                del self.findings[finding.signature]
                self._save(other)
                self._corpus.absorb(other.id, finding.id, counted=self.campaign)
                self._announce(f"joined with {other.id}", finding)
                return True
        return False


def _position(recipe: Recipe | None) -> float:
    return float("inf") if recipe is None else recipe.index
