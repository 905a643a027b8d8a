"""Which bugs are known on a build, and whether a failure is one of them."""

import collections
from collections.abc import Iterable
from dataclasses import dataclass, replace

from corpus import Corpus, Entry, Record
from fuzz.explain import is_cured
from fuzz.explain.cure import Experiments
from fuzz.reports.stored import cause_of
from fuzz.runner import Runner
from fuzz.triage import signatures
from fuzz.triage.failure import Failure, Features
from fuzz.triage.judgement import Judgement
from generators import FAMILIES
from generators.kinship import essence
from oracles.case import Case, InvalidCase
from oracles.verdict import Verdict


@dataclass(frozen=True)
class KnownBug:
    """An entry, and the corpus that holds its case."""

    corpus: Corpus
    entry: Entry
    is_bundled: bool

    @property
    def triggers(self) -> list[Features]:
        return [frozenset(trigger) for trigger in self.entry.triggers if trigger]

    @property
    def cure(self) -> tuple[str, ...]:
        """The switches under which its case has passed, if any are known."""
        cause = cause_of(self.entry)
        return cause.cure if cause else ()


class KnownBugs:
    """The entries that are expected to fail on a build. It never changes once it is made.

    An entry that is recorded as passing is left out, so a bug that comes back counts as new.
    """

    def __init__(self, bundled: Corpus, own: Corpus, build: Record) -> None:
        self.bugs: list[KnownBug] = []
        self._by_name: dict[str, list[KnownBug]] = collections.defaultdict(list)
        self._by_symptom: dict[str, list[KnownBug]] = collections.defaultdict(list)
        for corpus in (bundled, own):
            for entry in corpus.entries():
                record = nearest_record(entry, build)
                if record is None or record.verdict != Verdict.PASS:
                    self._add(KnownBug(corpus, entry, corpus is bundled), record)

    def _add(self, bug: KnownBug, record: Record | None) -> None:
        entry = bug.entry
        names = entry.signatures
        if bug.is_bundled:  # on another build, its case may have met another bug first
            names = {record.signature if record else entry.signature, *entry.aliases}
        self.bugs.append(bug)
        for name in {*names, entry.group}:
            self._by_name[name].append(bug)
        for symptom in set(map(signatures.without_blame, names)):
            self._by_symptom[symptom].append(bug)

    def named(self, name: str) -> list[KnownBug]:
        """Those with this signature or group, the bundled ones first."""
        return self._by_name.get(name, [])

    def with_symptom(self, symptom: str) -> list[KnownBug]:
        return self._by_symptom.get(symptom, [])

    def suspected(self, failure: Failure) -> list[KnownBug]:
        """Those that the failure may well be, as far as can be told without running anything."""
        outcome = failure.judgement.outcome
        if outcome.verdict is Verdict.WRONG:
            alike = [bug for bug in self.bugs if bug.entry.evidence.get("kind") == outcome.kind]
        else:
            alike = self.with_symptom(failure.symptom)
        if not failure.is_vague:
            return alike
        return [bug for bug in alike if any(t <= failure.features for t in bug.triggers)]


def nearest_record(entry: Entry, build: Record) -> Record | None:
    """The entry's record of this build, on another device if this one has none."""
    record = entry.record_for(build)
    for device in sorted({other.device for other in entry.records}):
        record = record or entry.record_for(replace(build, device=device))
    return record


def recognize(runner: Runner, failure: Failure, known: KnownBugs) -> Failure:
    """The failure with the entries of the same bug: a bundled one, and one of the user's."""
    judgement = failure.judgement
    same = known.named(judgement.signature)
    if judgement.verdict is Verdict.WRONG:
        # An entry that was named after its features: an older one, or one without a known cure.
        older = [bug for bug in known.named(failure.feature_signature) if bug not in same]
        if judgement.outcome.kind in signatures.SUBTLE_KINDS:  # many bugs share such a name
            older = [bug for bug in older if _shares_cure(runner, judgement, bug)]
        same = same + older
    elif failure.is_vague and not judgement.outcome.in_case:
        alike = [bug for bug in known.with_symptom(failure.symptom) if bug not in same]
        exact = bool(judgement.case.hints.blame)
        doubtful = alike if exact else same + alike
        same = same * exact + [bug for bug in doubtful if _is_same_crash(runner, failure, bug)]
    elif not same and judgement.verdict is Verdict.CRASH:
        same = _cured_alike(runner, judgement, known)
    entries = {bug.is_bundled: bug.entry for bug in reversed(same)}
    return replace(failure, bundled=entries.get(True), stored=entries.get(False))


def _cured_alike(runner: Runner, crash: Judgement, known: KnownBugs) -> list[KnownBug]:
    """A known crash in the same function whose cure works here. Its message may name any shapes."""
    experiments, place = Experiments(runner, crash), f" in {crash.outcome.where}"
    for bug in known.bugs if crash.outcome.where else ():
        there = any(name.endswith(place) for name in bug.entry.signatures)
        if there and bug.cure and experiments.passes(bug.cure):
            return [bug]
    return []


def _is_same_crash(runner: Runner, failure: Failure, bug: KnownBug) -> bool:
    """Whether more than their generic message joins a crash with a known one."""
    judgement = failure.judgement
    if shares_trigger(failure, bug.triggers):
        return True
    if judgement.cause and judgement.cause.identity:
        return _shares_cure(runner, judgement, bug)
    if judgement.cause and bug.cure:
        return bug.cure == judgement.cause.cure
    comparable = failure.is_trigger and bug.triggers
    return not comparable and bug.entry.stage == judgement.outcome.stage


def shares_trigger(failure: Failure, triggers: Iterable[Features]) -> bool:
    """Whether its program has one of the triggers, or needs a telling feature that one has."""
    needed = _telling(failure.trigger or frozenset())
    return any(trigger <= failure.features or needed & _telling(trigger) for trigger in triggers)


def _telling(features: Features) -> set[str]:
    """The features without the statements and options that most programs have."""
    common = {*FAMILIES, "option", "launch", "defined"}
    return {name for name in essence(features) if name.partition(".")[0] not in common}


def _shares_cure(runner: Runner, failure: Judgement, bug: KnownBug) -> bool:
    """Whether the known bug's case fails here, and passes under this failure's cure."""
    try:
        case = Case.read(bug.corpus.case_path(bug.entry))
    except (InvalidCase, OSError):
        return False
    theirs = Judgement(case, runner.run(case))
    fails = theirs.verdict is failure.verdict
    return fails and failure.cause is not None and is_cured(runner, theirs, failure.cause)
