"""Runs a corpus entry again, and compares it with what is recorded for it."""

import enum
from dataclasses import dataclass
from typing import Any

from corpus import Corpus, Entry
from fuzz.runner import Runner
from fuzz.triage.confirm import check_file
from fuzz.values.identity import symptom_in
from fuzz.values.judgement import Judgement
from oracles.verdict import Verdict

_FLAKY_REPLAYS = 5


class Status(str, enum.Enum):
    """How an entry does now, against what was expected of it."""

    STILL_FAILING = "still failing"
    STILL_PASSING = "still passing"
    FIXED = "fixed"
    REGRESSED = "regressed"
    CHANGED = "changed"
    FLAKY = "flaky"
    UNRECORDED = "unrecorded"
    NOT_RUN = "not run"


@dataclass(frozen=True)
class Replay:
    """One entry, run again."""

    corpus: Corpus
    entry: Entry
    judgement: Judgement
    expected: Verdict | None
    status: Status
    basis: str
    """What it was compared with."""

    @property
    def is_worse(self) -> bool:
        """It passed and fails now, or it was declined and now crashes or is wrong."""
        declined = self.expected is Verdict.GRAPH_BREAK and self.judgement.verdict.fails
        return self.status is Status.REGRESSED or (declined and not self.judgement.intended)

    def to_json(self) -> dict[str, Any]:
        return {
            "path": str(self.corpus.case_path(self.entry)),
            **self.judgement.to_json(),
            "cause": self.entry.diagnosis if self.status is Status.STILL_FAILING else None,
            "id": self.entry.id,
            "origin": self.entry.origin,
            "seed": self.entry.seed,
            "status": self.status.value,
            "expected": self.expected and self.expected.value,
            "compared_with": self.basis,
        }


def replay_entry(runner: Runner, corpus: Corpus, entry: Entry) -> Replay:
    """Judge an entry's case, and compare with this build's record or the next best thing."""
    flaky = entry.verdict == Verdict.FLAKY
    for _ in range(_FLAKY_REPLAYS if flaky else 1):
        judgement = check_file(runner.with_fixes(entry.behind), corpus.case_path(entry))
        if judgement.verdict is not Verdict.PASS:
            break
    now = runner.record(judgement.verdict, judgement.recorded, judgement.case)
    record, reference = entry.record_for(now), judgement.reference
    own = record is not None and record.release == now.release
    expected, signature, basis = None, "", "nothing"
    if not own and runner.setup.other_python and reference is not None:
        expected, basis = reference.verdict, f"torch {runner.reference_build.release} (--against)"
    elif record is not None:
        expected, signature = Verdict(record.verdict), record.signature
        basis = "this build's record" if own else f"the record of torch {record.release}"
        if record.python_minor not in (0, now.python_minor):
            basis += f" under Python 3.{record.python_minor}"
    return Replay(
        corpus, entry, judgement, expected, _status(judgement, expected, signature), basis
    )


def _status(now: Judgement, expected: Verdict | None, signature: str) -> Status:
    if now.verdict in (Verdict.SKIPPED, Verdict.INVALID):
        return Status.NOT_RUN
    if expected is None and now.verdict is Verdict.PASS and now.outcome.skipped_cuda_graphs:
        return Status.NOT_RUN
    if Verdict.FLAKY in (now.verdict, expected):  # passing says little about a flaky case
        return Status.FLAKY
    if expected in (None, Verdict.SKIPPED, Verdict.INVALID):
        return Status.UNRECORDED
    if expected is Verdict.PASS:
        return Status.STILL_PASSING if now.verdict is Verdict.PASS else Status.REGRESSED
    if now.verdict is Verdict.PASS:
        return Status.FIXED
    # Only a crash's symptom is the same whatever the reference.
    other_crash = now.verdict is Verdict.CRASH and symptom_in(signature) not in ("", now.symptom)
    return Status.CHANGED if now.verdict is not expected or other_crash else Status.STILL_FAILING
