"""A campaign's findings, and their one owner, which counts, joins and saves them."""

import json
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from corpus import BUNDLED, Corpus, Entry, Record
from fuzz.reduce.reduce import Reduction
from fuzz.reports import stored
from fuzz.runner import Runner
from fuzz.triage import severity, signatures
from fuzz.triage.failure import Failure, Features
from fuzz.triage.judgement import Judgement
from fuzz.triage.known import KnownBugs, shares_trigger
from oracles.cause import Cause
from oracles.verdict import Verdict

_SECOND_LOOKS = 4
"""How many hits of a crash a timed campaign shows to the built-in fixes."""


@dataclass(frozen=True)
class Finding:
    """One bug: its entry, the best case of it so far, and how often the campaign has met it."""

    entry: Entry
    failure: Failure
    path: Path
    hits: int = 1
    known: bool = False
    minimize_seconds: float | None = None

    @property
    def id(self) -> str:
        return self.entry.id

    @property
    def judgement(self) -> Judgement:
        return self.failure.judgement

    @property
    def first_seconds(self) -> float:
        return self.entry.first_seconds or 0.0

    @property
    def triggers(self) -> list[Features]:
        return list(map(frozenset, self.entry.triggers))

    @property
    def is_minimized(self) -> bool:
        """Whether its case is, or the corpus already had a minimized one that says as much."""
        old = self.failure.stored
        as_telling = old and (old.reference == "pass" or not self.judgement.is_regression)
        return self.entry.minimized or bool(old and old.minimized and as_telling)

    def meets(self, gate: str) -> bool:
        """Whether `--fail-on` with this value fails for it. A flaky finding fails no gate."""
        met = {"any": True, "new": not self.known, "regression": self.judgement.is_regression}
        return met[gate] and self.judgement.verdict is not Verdict.FLAKY

    def files(self, runner: Runner) -> dict[str, str]:
        files = {"original.py": self.failure.original, **stored.files_of(runner, self.judgement)}
        if history := self.failure.history:
            files["history.json"] = json.dumps(history, indent=0)
        return files

    def to_json(self) -> dict[str, Any]:
        names = "id", "signature", "known_as", "group", "first_seconds", "origin", "seed"
        return self.judgement.to_json() | {
            **{name: getattr(self.entry, name) for name in (*names, "severity", "severity_reason")},
            "confirmed_on": self.entry.confirmed_on,
            "known": self.known,
            "minimized": self.is_minimized,
            "minimize_seconds": self.minimize_seconds and round(self.minimize_seconds, 1),
            "hits": self.hits,
            "path": str(self.path),
            "features": sorted(self.failure.trigger or ()),
        }


Announce = Callable[[str, Finding], None]
"""Is told of each event: `found`, `minimized`, or `joined with ID`."""


class Findings:
    """Only the campaign's event loop uses it, so it needs no lock. It runs no case."""

    def __init__(
        self, runner: Runner, corpus: Corpus, seed: int | None, adaptive: bool, announce: Announce
    ) -> None:
        self.campaign = f"{seed or 0}-{os.urandom(4).hex()}"
        self.known = KnownBugs(Corpus(BUNDLED), corpus, runner.record(Verdict.PASS, ""))
        self._runner, self._corpus, self._seed = runner, corpus, seed
        self._adaptive, self._announce = adaptive, announce
        self._by_id: dict[str, Finding] = {}
        self._ids: dict[str, str] = {}
        """The finding for each signature, and for the id of each one that was joined with it."""

    def __len__(self) -> int:
        return len(self._by_id)

    def __iter__(self) -> Iterator[Finding]:
        """By severity. Within it come new ones first, and among those regressions."""

        def place(finding: Finding) -> tuple[object, ...]:
            rank, regression = (
                severity.order(finding.entry.severity),
                finding.judgement.is_regression,
            )
            return rank, finding.known, not regression, finding.first_seconds

        return iter(sorted(self._by_id.values(), key=place))

    def get(self, name: str) -> Finding | None:
        """The finding with this signature or id, or the one that it was joined with."""
        return self._by_id.get(self._ids.get(name, name))

    def likely_causes(self, failure: Failure) -> list[Cause]:
        """The causes of the findings that this failure may be a repeat of, the most hit first."""
        new = failure.judgement
        return [
            finding.judgement.cause
            for finding in sorted(self._by_id.values(), key=lambda finding: -finding.hits)
            if finding.judgement.cause and finding.judgement.identity and self._adaptive
            if finding.judgement.verdict is new.verdict
            if finding.judgement.is_regression == new.is_regression
        ]

    def knows_by_features(self, failure: Failure) -> bool:
        """Whether its features already name a known bug, so that no cure need be sought."""
        judgement = failure.judgement
        if not failure.is_trigger or judgement.outcome.kind in signatures.SUBTLE_KINDS:
            return False
        found_before = self._adaptive and self.get(judgement.signature)
        return bool(found_before or self.known.named(judgement.signature))

    def count_by_symptom(self, failure: Failure) -> Finding | None:
        """Count a crash that plainly is a finding already, unless a closer look could add to it."""
        judgement = failure.judgement
        if judgement.verdict in (Verdict.WRONG, Verdict.GRAPH_BREAK):
            return None
        finding = self.get(failure.symptom)
        if failure.is_vague and not (finding and finding.judgement.fixed_by):
            finding = self._with_same_trigger(failure)
        if finding is None or self._is_better(failure, finding):
            return None
        if judgement.reference is None and self._reference_may_pass(finding):
            return None
        return self._count(finding, failure)

    def _reference_may_pass(self, finding: Finding) -> bool:
        """Whether to show another hit to the reference, for a case that has this bug alone."""
        if finding.judgement.is_regression or not self._runner.reference_differs:
            return False
        wanted = finding.judgement.against_other_build or finding.judgement.fixed_by
        return bool(wanted) or finding.hits < _SECOND_LOOKS or not self._adaptive

    def count_by_name(self, failure: Failure) -> Finding | None:
        """Count a failure that has been identified as a finding, unless it is the better case."""
        finding = self._same_as(failure)
        if finding is None or self._is_better(failure, finding):
            return None
        return self._count(finding, failure)

    def _same_as(self, failure: Failure) -> Finding | None:
        same = self.get(failure.judgement.signature) or self.get(_id_of(failure))
        if same or failure.judgement.identity:
            return same
        return self._with_same_trigger(failure) or self._with_nothing_to_tell_apart(failure)

    def _with_same_trigger(self, failure: Failure) -> Finding | None:
        alike = self._with_same_generic_message(failure)
        return next((f for f in alike if shares_trigger(failure, f.triggers)), None)

    def _with_nothing_to_tell_apart(self, failure: Failure) -> Finding | None:
        """With no cure, a bare assertion goes by its function: any operators may lead there."""
        outcome = failure.judgement.outcome
        if failure.is_trigger and (outcome.message or not outcome.where):
            return None
        alike = self._with_same_generic_message(failure)
        return next((finding for finding in alike if not finding.judgement.identity), None)

    def _with_same_generic_message(self, failure: Failure) -> Iterator[Finding]:
        if self._adaptive and failure.is_vague and failure.judgement.verdict is Verdict.CRASH:
            for finding in self._by_id.values():
                if signatures.without_blame(finding.entry.signature) == failure.symptom:
                    yield finding

    def _is_better(self, failure: Failure, finding: Finding) -> bool:
        """A case that the reference passes shows one bug alone. In a fixed list, the first wins."""
        new, old = failure.judgement, finding.judgement
        if new.reference is not None and new.is_regression != old.is_regression:
            return new.is_regression
        recipe, earlier = failure.recipe, finding.failure.recipe
        return not self._adaptive and bool(recipe and (not earlier or recipe.index < earlier.index))

    def _count(self, finding: Finding, failure: Failure) -> Finding:
        named = not failure.is_vague or failure.judgement.case.hints.blame
        signature = failure.judgement.signature if named else finding.entry.signature
        self._ids.setdefault(signature, finding.id)
        entry = _extended(finding.entry, [signature], [failure.trigger])
        self._by_id[finding.id] = replace(finding, entry=entry, hits=finding.hits + 1)
        return self._by_id[finding.id]

    def add(self, failure: Failure, seconds: float) -> Finding:
        """Save a confirmed failure: as a new finding, as a better case of one, or as a hit."""
        if counted := self.count_by_name(failure):
            return counted
        old, judgement, recipe = self._same_as(failure), failure.judgement, failure.recipe
        name = old.id if old else _id_of(failure)
        entry = Entry(name, "", judgement.signature, "", name, "fuzzer")
        entry = replace(
            _extended(entry, [], [failure.trigger]),
            seed=recipe.seed if recipe else self._seed,
            recipe=recipe.to_json() if recipe else None,
            first_seconds=round(seconds, 2),
        )
        finding = Finding(entry, failure, self._corpus.case_path(entry))
        finding = self._save(_joined(finding, old) if old else finding)
        if old is None or judgement.is_regression > old.judgement.is_regression:
            self._announce("found", finding)
        return finding

    def adopt(self, entry: Entry, failure: Failure) -> Finding:
        """Take up an entry that an earlier campaign left unminimized."""
        known = entry.known_as is not None
        finding = Finding(entry, failure, self._corpus.case_path(entry), hits=0, known=known)
        self._ids.update(dict.fromkeys(entry.signatures - self._ids.keys(), entry.id))
        return self._by_id.setdefault(entry.id, finding)

    def note_trigger(self, signature: str, trigger: Features) -> None:
        if finding := self.get(signature):
            self._by_id[finding.id] = replace(
                finding, entry=_extended(finding.entry, [], [trigger])
            )

    def note_record(self, name: str, record: Record) -> None:
        """Save how a finding's case fared on another device."""
        if finding := self.get(name):
            self._save(replace(finding, entry=finding.entry.with_records([record])))

    def shrink(self, before: Finding, reduction: Reduction, seconds: float) -> None:
        """Save what a reduction reached, unless a better case has taken its place meanwhile."""
        finding = self._by_id.get(before.id)
        if finding is None or finding.failure is not before.failure:
            return
        failure = replace(finding.failure, judgement=reduction.judgement)
        if reduction.trigger:
            failure = replace(failure, features=reduction.trigger, is_trigger=True)
        entry = _extended(finding.entry, [], [reduction.trigger])
        entry = replace(entry, minimized=reduction.finished)
        finding = replace(finding, entry=entry, failure=failure, minimize_seconds=seconds)
        finding = self._save(finding, replaces=before.hits == 0)
        if reduction.finished and self._adaptive and (twin := self._twin(finding)):
            self._join(finding, twin)
        elif reduction.finished:
            self._announce("minimized", finding)

    def _twin(self, finding: Finding) -> Finding | None:
        """Another minimized finding or entry with the same cure, or else the same form."""

        def is_twin(other: Entry) -> bool:
            alike = (other.group, other.verdict) == (finding.entry.group, finding.entry.verdict)
            return (
                alike and other.id != finding.id and self._ids.get(other.id, other.id) == other.id
            )

        for other in self._by_id.values():
            if other.is_minimized and is_twin(other.entry):
                return other
        for bug in self.known.named(finding.entry.group):
            if not bug.is_bundled and bug.entry.minimized and is_twin(bug.entry):
                failure = replace(finding.failure, stored=bug.entry)
                entry = replace(finding.entry, id=bug.entry.id, minimized=False, sightings={})
                return Finding(entry, failure, self._corpus.case_path(entry), hits=0)
        return None

    def _join(self, finding: Finding, twin: Finding) -> None:
        del self._by_id[finding.id]
        moved = [name for name, owner in self._ids.items() if owner == finding.id]
        self._ids.update(dict.fromkeys([finding.id, *moved], twin.id))
        self._save(_joined(twin, finding))
        self._corpus.absorb(twin.id, finding.id, counted=self.campaign)
        self._announce(f"joined with {twin.id}", finding)

    def save_hits(self) -> None:
        """Bring the corpus up to date with the hits that were only counted."""
        for finding in list(self._by_id.values()):
            if finding.hits > finding.entry.sightings.get(self.campaign, 0):
                self._save(finding)

    def _save(self, finding: Finding, *, replaces: bool = False) -> Finding:
        finding = self._classified(finding)
        hits = {self.campaign: finding.hits} if finding.hits else {}
        entry = replace(finding.entry, sightings=finding.entry.sightings | hits)
        self._corpus.add(entry, finding.files(self._runner), replaces=replaces)
        self._ids.setdefault(entry.signature, entry.id)
        self._by_id[entry.id] = replace(finding, entry=entry)
        return self._by_id[entry.id]

    def _classified(self, finding: Finding) -> Finding:
        """The finding with its entry up to date, its group, and whether it is known."""
        failure, judgement = finding.failure, finding.judgement
        entry = stored.described(finding.entry, self._runner, judgement)
        # Until a case is minimized, its form says nothing about its cause.
        settled = entry.minimized or judgement.fixed_by or judgement.identity
        names = [judgement.group] * bool(settled) + [judgement.form] * entry.minimized
        grouped = [bug for name in names for bug in self.known.named(name)]
        bundled = failure.bundled or next((bug.entry for bug in grouped if bug.is_bundled), None)
        own = failure.stored or next((bug.entry for bug in grouped if not bug.is_bundled), None)
        # A patch that brings on a bundled bug's symptom has still broken something.
        if self._runner.setup.target.patches and judgement.is_introduced:
            bundled = None
        group = judgement.group if settled else entry.group
        if failure.stored and failure.stored.minimized:
            group = failure.stored.group
        elif bundled and not judgement.fixed_by:
            group = bundled.group
        entry = replace(entry, group=group, known_as=bundled.id if bundled else None)
        if bundled and bundled.verdict == entry.verdict and not judgement.is_introduced:
            entry = replace(entry, severity=bundled.severity or entry.severity)
            entry = replace(entry, severity_reason=bundled.severity_reason or entry.severity_reason)
        return replace(finding, entry=entry, known=bool(bundled or own))


def _id_of(failure: Failure) -> str:
    """All the signatures of a known bug make one finding for each verdict."""
    judgement = failure.judgement
    if failure.stored and failure.stored.verdict == judgement.verdict:
        return failure.stored.id
    if failure.bundled:
        return signatures.identifier(f"{judgement.verdict.value}, known as {failure.bundled.id}")
    return signatures.identifier(judgement.signature)


def _extended(entry: Entry, aliases: list[str], triggers: list[Features | None]) -> Entry:
    every = {*map(frozenset, entry.triggers), *filter(None, triggers)}
    return replace(
        entry,
        aliases=sorted({*entry.aliases, *aliases} - {entry.signature}),
        triggers=sorted(map(sorted, every)),
    )


def _joined(kept: Finding, other: Finding) -> Finding:
    """One finding with the hits, signatures and triggers of another of the same bug."""
    entry = _extended(kept.entry, [other.entry.signature, *other.entry.aliases], [*other.triggers])
    entry = replace(entry, first_seconds=min(kept.first_seconds, other.first_seconds))
    return replace(kept, entry=entry, hits=kept.hits + other.hits)
