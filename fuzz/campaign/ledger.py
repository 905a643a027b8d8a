"""The findings of one campaign: each is confirmed, counted and saved, and joined with its like."""

import os
import threading
from collections.abc import Callable, Sequence

from corpus import BUNDLED, Corpus
from fuzz.campaign.findings import Finding, key
from fuzz.reduce.source import suited_to_a_gpu
from fuzz.runner import Runner
from fuzz.search.steering import Plan
from fuzz.triage.confirm import confirmed
from fuzz.triage.judgement import Judgement
from fuzz.triage.known import KnownBugs
from oracles.verdict import Verdict

_HISTORY_KEPT = 50


class Ledger:
    """Any number of threads may use it. They hold `lock` to change a finding themselves."""

    def __init__(
        self, runner: Runner, corpus: Corpus, plan: Plan, announce: Callable[[str, Finding], None]
    ) -> None:
        self.findings: dict[str, Finding] = {}
        """By their keys."""
        self.campaign = f"{plan.seed}-{os.urandom(4).hex()}"
        self.lock = threading.RLock()
        self._runner, self._corpus, self._plan, self._announce = runner, corpus, plan, announce
        self._stored = corpus.entries()
        build = runner.record(Verdict.PASS, "")
        self.known = KnownBugs(Corpus(BUNDLED).entries(), self._stored, build)
        self._folded: dict[str, Finding] = {}
        self._claimed: set[str] = set()
        self._turns: dict[str, threading.Lock] = {}

    def find(self, signature: str, verdict: Verdict) -> Finding | None:
        name = key(signature, verdict, self.known.bundled(signature))
        return self.findings.get(name) or self._folded.get(name)

    def admit(self, found: Finding, history: Sequence[str]) -> Finding:
        """Count a failure as a hit of the finding that it is, or else confirm and save it."""
        found.bundled = self.known.bundled(found.signature)
        with self.lock:
            turn = self._turns.setdefault(found.key, threading.Lock())
        with turn:
            with self.lock:
                if earlier := self.find(found.signature, found.judgement.verdict):
                    earlier.count(found.signature, found.features)
                    if not self._improves(found, earlier):
                        return earlier
            found.judgement = confirmed(
                self._runner, suited_to_a_gpu(self._runner, found.judgement)
            )
            with self.lock:
                if found.judgement.verdict is Verdict.FLAKY:
                    return earlier or self._enter_flaky(found, history)
                return self._enter(found, earlier)

    def _improves(self, found: Finding, earlier: Finding) -> bool:
        """A case that the reference passes shows one bug alone. In a fixed list, the first wins."""
        if found.judgement.is_regression != earlier.judgement.is_regression:
            return found.judgement.is_regression and found.key not in self._folded
        return not self._plan.adaptive and earlier.follows(found.recipe)

    def _enter_flaky(self, found: Finding, history: Sequence[str]) -> Finding:
        found.signature, found.bundled = found.judgement.signature, None
        found.history = list(history[:-1][-_HISTORY_KEPT:])
        if repeated := self.find(found.signature, Verdict.FLAKY):
            repeated.count(found.signature, found.features)
        return repeated or self._enter(found, None)

    def _enter(self, found: Finding, replaced: Finding | None) -> Finding:
        if replaced is not None:
            found.hits = 0  # the other has counted this hit
            found.absorb(replaced)
            self._claimed.discard(found.key)
        self.findings[found.key] = found
        self._adopt_stored(found)
        self._save(found)
        if replaced is None or found.judgement.is_regression > replaced.judgement.is_regression:
            self._announce("found", found)
        return found

    def _adopt_stored(self, found: Finding) -> None:
        """A bug that the corpus holds in minimized form needs no second reduction."""
        for entry in self._stored:
            as_telling = entry.reference == "pass" or not found.judgement.is_regression
            same = found.signature in entry.signatures or found.id == entry.id
            if same and entry.minimized and as_telling:
                found.stored = entry

    def _save(self, finding: Finding) -> None:
        listed = self.known.includes(finding.signature, finding.group)
        finding.known = listed and not self._is_introduced(finding)
        bundled = finding.bundled or self.known.bundled(finding.group)
        finding.known_as = bundled.id if bundled and finding.known else None
        entry = finding.entry(self._runner, self.campaign, self._plan.seed)
        self._corpus.add(entry, finding.files(self._runner))
        finding.path = self._corpus.case_path(entry)

    def _is_introduced(self, finding: Finding) -> bool:
        """A patch that brings on a bundled bug's symptom has still broken something."""
        patched = bool(self._runner.setup.target.patches) and not finding.judgement.fixed_by
        stored = any(finding.signature in entry.signatures for entry in self._stored)
        return patched and finding.judgement.is_regression and not stored

    def save_all(self) -> None:
        """Bring the hits in the corpus up to date."""
        with self.lock:
            for finding in self.findings.values():
                if finding.hits > 1:
                    self._save(finding)

    def claim(self, eligible: Callable[[Finding], bool]) -> Finding | None:
        """The finding most worth minimizing now: regressions, then new bugs, then known ones."""
        with self.lock:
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

    def shrink(self, finding: Finding, smaller: Judgement, finished: bool) -> None:
        """Save what a reduction reached, unless a better case took its place meanwhile."""
        with self.lock:
            if self.findings.get(finding.key) is finding:
                finding.judgement, finding.minimized = smaller, finished
                self._save(finding)
                if finished and not self._fold(finding):
                    self._announce("minimized", finding)

    def _fold(self, finding: Finding) -> bool:
        """In a timed campaign, a finding joins an earlier one that minimized to the same form."""
        form = finding.group, finding.judgement.verdict
        for other in self.findings.values() if self._plan.adaptive else ():
            alike = (other.group, other.judgement.verdict) == form
            if other is not finding and other.is_minimized and alike:
                other.absorb(finding)
                self._folded.update(dict.fromkeys([finding.key, *other.aliases], other))
                del self.findings[finding.key]
                self._save(other)
                self._corpus.absorb(other.id, finding.id, counted=self.campaign)
                self._announce(f"joined with {other.id}", finding)
                return True
        return False
