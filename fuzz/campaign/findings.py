"""A campaign's findings, and their one owner, which counts, joins and saves them."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from corpus import Corpus, Entry, Record
from fuzz.reduce.reduce import Reduction
from fuzz.reports import stored
from fuzz.runner import Runner
from fuzz.triage.known import KnownBugs, recognized
from fuzz.values import identity, severity
from fuzz.values.failure import Failure, Features
from fuzz.values.finding import Finding
from oracles.cause import Cause
from oracles.verdict import Verdict

Announce = Callable[[str, Finding], None]
"""Is told of each event: `found`, `minimized`, or `joined with ID`."""


class Findings:
    """Only the campaign's event loop uses it, so it needs no lock. It runs no case."""

    def __init__(
        self, runner: Runner, corpus: Corpus, seed: int | None, adaptive: bool, announce: Announce
    ) -> None:
        self.campaign = f"{seed or 0}-{os.urandom(4).hex()}"
        self.earlier = KnownBugs(corpus, runner.record(Verdict.PASS, ""))
        """What the corpus held when the campaign started."""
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
                finding.judgement.is_introduced,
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
            if finding.judgement.cause and finding.judgement.cure and self._adaptive
            if finding.judgement.verdict is new.verdict
            if finding.judgement.is_introduced == new.is_introduced
        ]

    @property
    def fixes(self) -> set[str]:
        """Those that have cured a finding."""
        return {f.judgement.fixed_by for f in self._by_id.values() if f.judgement.fixed_by}

    def count(self, failure: Failure) -> Finding | None:
        """Count a failure that has a finding's name, unless it is the better case of that bug."""
        finding = self._same_as(failure)
        if finding is None or self._is_better(failure, finding):
            return None
        signature = failure.judgement.signature
        self._ids.setdefault(signature, finding.id)
        entry = _extended(finding.entry, [signature], [failure.trigger])
        self._by_id[finding.id] = replace(finding, entry=entry, hits=finding.hits + 1)
        return self._by_id[finding.id]

    def _same_as(self, failure: Failure) -> Finding | None:
        return self.get(failure.judgement.signature) or self.get(_id_of(failure))

    def _is_better(self, failure: Failure, finding: Finding) -> bool:
        """A case that the reference passes shows one bug alone. In a fixed list, the first wins."""
        new, old = failure.judgement, finding.judgement
        merits = [(j.is_introduced, j.is_regression) for j in (new, old)]
        if merits[0] != merits[1]:
            return merits[0] > merits[1]
        recipe, earlier = failure.recipe, finding.failure.recipe
        return not self._adaptive and bool(recipe and (not earlier or recipe.index < earlier.index))

    def add(self, failure: Failure, seconds: float) -> Finding:
        """Save a confirmed failure: as a new finding, as a better case of one, or as a hit."""
        judgement, recipe = failure.judgement, failure.recipe
        failure = replace(failure, stored=self.earlier.same_as(judgement, failure.trigger or ()))
        if counted := self.count(failure):
            return counted
        old = self._same_as(failure)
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
        if old is None or judgement.is_introduced > old.judgement.is_introduced:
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
        if finding is None or finding.judgement.case is not before.judgement.case:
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
        old = self.earlier.same_as(finding.judgement)
        if old and old.minimized and is_twin(replace(old, group=finding.entry.group)):
            failure = replace(finding.failure, stored=old)
            entry = replace(finding.entry, id=old.id, minimized=False, sightings={})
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
        self._corpus.add(entry, stored.files_of_finding(self._runner, finding), replaces=replaces)
        self._ids.setdefault(entry.signature, entry.id)
        self._by_id[entry.id] = replace(finding, entry=entry)
        return self._by_id[entry.id]

    def _classified(self, finding: Finding) -> Finding:
        """The finding with its entry up to date, its group, and whether it is known."""
        judgement = recognized(self._runner, finding.judgement)
        failure = replace(finding.failure, judgement=judgement)
        entry = stored.described(finding.entry, self._runner, judgement)
        if failure.stored and failure.stored.minimized:
            entry = replace(entry, group=failure.stored.group)
        elif judgement.bundled:
            entry = replace(entry, group=judgement.fixed_by or judgement.bundled.group)
        elif entry.minimized or not judgement.is_vague or judgement.cure:
            # Until a case is minimized, its form says nothing about its cause.
            entry = replace(entry, group=identity.group(judgement))
        own = failure.stored or (finding.hits and self.earlier.same_as(judgement))
        known = bool(judgement.bundled or own)
        return replace(finding, entry=entry, failure=failure, known=known)


def _id_of(failure: Failure) -> str:
    """All the signatures of a known bug make one finding."""
    judgement = failure.judgement
    if failure.stored:
        return failure.stored.id
    if judgement.bundled and not judgement.fixed_by:
        return identity.identifier(f"{judgement.verdict.value}, known as {judgement.bundled.id}")
    return identity.identifier(judgement.signature)


def _extended(entry: Entry, aliases: list[str], triggers: Iterable[Iterable[str] | None]) -> Entry:
    every = {*map(frozenset, entry.triggers), *map(frozenset, filter(None, triggers))}
    return replace(
        entry,
        aliases=sorted({*entry.aliases, *aliases} - {entry.signature}),
        triggers=sorted(map(sorted, every)),
    )


def _joined(kept: Finding, other: Finding) -> Finding:
    """One finding with the hits, signatures and triggers of another of the same bug."""
    entry = _extended(
        kept.entry, [other.entry.signature, *other.entry.aliases], other.entry.triggers
    )
    entry = replace(entry, first_seconds=min(kept.first_seconds, other.first_seconds))
    return replace(kept, entry=entry, hits=kept.hits + other.hits)
