"""Which bugs a corpus knows on a build, and whether a failure is one of them."""

import contextlib
import functools
from collections.abc import Iterable
from dataclasses import replace

from corpus import BUNDLED, Corpus, Entry, Record
from corpus.entry import DamagedEntry
from fuzz.runner import Runner
from fuzz.values import identity
from fuzz.values.judgement import Judgement
from oracles.verdict import Verdict


class KnownBugs:
    """The entries that are expected to fail on a build. It never changes once it is made."""

    def __init__(self, corpus: Corpus, build: Record) -> None:
        self.entries = [entry for entry in corpus.entries() if not _was_fixed(entry, build)]
        self._corpus, self._names = corpus, dict[str, set[str]]()

    def same_as(self, failure: Judgement, trigger: Iterable[str] = ()) -> Entry | None:
        """The entry that shares a name with the failure."""
        names = identity.names(failure, trigger)
        alike = (e for e in self.entries if e.fixed_by or e.verdict == failure.verdict)
        return next((entry for entry in alike if self._names_of(entry).intersection(names)), None)

    def with_symptom(self, symptom: str) -> list[Entry]:
        return self._by_symptom.get(symptom, [])

    @functools.cached_property
    def _by_symptom(self) -> dict[str, list[Entry]]:
        found: dict[str, list[Entry]] = {}
        for entry in self.entries:
            for symptom in set(map(identity.symptom_in, entry.signatures)):
                found.setdefault(symptom, []).append(entry)
        return found

    def _names_of(self, entry: Entry) -> set[str]:
        if entry.id not in self._names:
            self._names[entry.id] = identity.names_of_entry(entry, self.sources_of(entry))
        return self._names[entry.id]

    def sources_of(self, entry: Entry) -> list[str]:
        with contextlib.suppress(DamagedEntry, OSError):
            files = self._corpus.files(entry)
            return [files[name] for name in ("case.py", "original.py") if name in files]
        return []


def _was_fixed(entry: Entry, build: Record) -> bool:
    """Whether this build is recorded to pass after an earlier one failed. It would then be new."""
    record = entry.nearest_record(build)
    if record is None or record.verdict != Verdict.PASS:
        return False
    failed_before = any(r.fails and r.build[0] <= record.build[0] for r in entry.records)
    return failed_before or not entry.fixed_by


def bundled_bugs(runner: Runner) -> KnownBugs:
    return runner.once(
        "bundled", lambda: KnownBugs(Corpus(BUNDLED), runner.record(Verdict.PASS, ""))
    )


def recognized(runner: Runner, failure: Judgement) -> Judgement:
    """The failure with the bundled bug that it is, or else with one that it resembles.

    It is a bug whose fix cures it. Where a bug has no fix for this torch, a telling symptom or the
    bug's very case is enough. What the change under test broke is never a known bug.
    """
    failure, bugs = replace(failure, bundled=None, perhaps=None), bundled_bugs(runner)
    patched = runner.setup.target.is_changed and failure.is_introduced
    if not failure.verdict.differs or failure.intended or failure.faulty_fixes or patched:
        return failure
    if failure.fixed_by:
        same = (entry for entry in bugs.entries if entry.fixed_by == failure.fixed_by)
        return replace(failure, bundled=next(same, None))
    alike = bugs.with_symptom(failure.symptom)
    if failure.verdict is Verdict.WRONG:
        looks = failure.outcome.kind, failure.outcome.stage
        alike = [e for e in bugs.entries if (e.evidence.get("kind"), e.stage) == looks]
    for entry in (entry for entry in alike if entry.fixed_by not in runner.build.fixes):
        if not failure.is_vague or identity.is_case_of(failure, bugs.sources_of(entry)):
            return replace(failure, bundled=entry)
    if failure.outcome.is_anonymous:
        alike = [entry for entry in alike if _needs_the_same(entry, failure)]
    return replace(failure, perhaps=next(iter(alike), None))


def _needs_the_same(entry: Entry, failure: Judgement) -> bool:
    cure = (entry.diagnosis or {}).get("cure") or ()
    if failure.cure:
        return bool(failure.cure == " ".join(cure))
    return bool(failure.needs) and any(set(failure.needs) <= set(t) for t in entry.triggers)
