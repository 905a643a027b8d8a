"""Tries call after call of some operations, until each has failed or had enough, or time is up."""

import contextlib
import math
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from fuzz.kernels.overflow import Overflow, look_for_overflow
from fuzz.kernels.record import Record
from fuzz.kernels.shrink import is_alike, shrunk
from fuzz.kernels.subject import Fault, Subject, fails
from fuzz.runner import Runner
from generators.kernel_cases.call import Call
from generators.kernel_cases.draws import draw
from oracles.verdict import Verdict
from oracles.worker.limits import Cancelled

USUAL_SECONDS, USUAL_CASES = 55.0, 400
"""Without `--time`, whichever ends first. The cases are counted for each operation."""
_BEFORE_OVERFLOW = 8
"""So many small calls pass before a huge one is tried."""
_PATIENCE = 20
_CONFIRMATIONS = 3


@dataclass(frozen=True)
class Budget:
    deadline: float
    """A time of `time.monotonic`. The search ends sooner, so that a late fault can be shrunk."""
    cases: float = math.inf
    overflow: bool = True

    @classmethod
    def of(cls, seconds: float | None, started: float) -> "Budget":
        return cls(started + seconds) if seconds else cls(started + USUAL_SECONDS, USUAL_CASES)


def hunt(runner: Runner, subjects: Sequence[Subject], seed: int, budget: Budget) -> list[Record]:
    """A record for each subject. If the runner is cancelled, they have what was found by then."""
    with runner.with_own_workers() as own:
        work = _Hunt(own.impatient(_PATIENCE).limited(budget.deadline, own.jobs), seed, budget)
        work.records += map(Record, subjects)
        list(own.map(lambda _: work.take_turns(), range(own.jobs)))
    return work.records


class _Hunt:
    """Each job takes turns. Only a turn's runs happen outside the lock."""

    def __init__(self, runner: Runner, seed: int, budget: Budget) -> None:
        self.records: list[Record] = []
        self._runner, self._seed, self._budget = runner, seed, budget
        self._search_ends = budget.deadline - min(8, (budget.deadline - time.monotonic()) / 5)
        self._lock, self._one_huge_call = threading.Lock(), threading.Lock()

    def take_turns(self) -> None:
        with contextlib.suppress(Cancelled):
            while turn := self._next_turn():
                started, (record, work) = time.monotonic(), turn
                work()
                record.seconds += time.monotonic() - started

    def _next_turn(self) -> tuple[Record, Callable[[], None]] | None:
        """It goes to the operation that has had the least time."""
        with self._lock:
            open_ones = [
                r for r in self.records if not r.is_over and r.started < self._budget.cases
            ]
            if not open_ones or time.monotonic() > self._search_ends:
                return None
            record = min(open_ones, key=lambda record: (record.seconds, record.started))
            if self._budget.overflow and not record.overflow and record.passed >= _BEFORE_OVERFLOW:
                record.overflow = Overflow(untried="the time ran out")
                return record, lambda: self._try_huge(record)
            call = draw(record.subject.operation, self._seed, record.started, record.known)
            record.started += 1
            return record, lambda: self._try(record, call)

    def _try_huge(self, record: Record) -> None:
        with self._one_huge_call:  # it may take most of a GPU's memory
            record.overflow = look_for_overflow(self._runner, record.subject)

    def _try(self, record: Record, call: Call) -> None:
        judgement = record.subject.judged(self._runner, call)
        with self._lock:
            if not fails(judgement):
                return record.count(call, judgement.outcome)
            if record.fault:
                return None
            record.fault = Fault(call, judgement)
            record.is_over = True
        record.fault = fault = shrunk(self._runner, record.subject, record.fault)
        if _only_needs_contiguous(record.subject, fault):
            return self._keep_contiguous(record, fault.call)
        record.fault = self._confirmed(record.subject, fault)
        return None

    def _keep_contiguous(self, record: Record, call: Call) -> None:
        strided = [position for position, given in enumerate(call.arguments) if given.layout]
        strided += [-1] * bool(call.gradient_layout)
        with self._lock:
            for position in strided:
                what = f"input {position + 1}" if position >= 0 else "its incoming gradient"
                said = f"it needs {what} to be contiguous; with a reference, that is a finding"
                record.notes[said] = None
            known = replace(record.known, contiguous=record.known.contiguous.union(strided))
            record.known, record.fault, record.is_over = known, None, False

    def _confirmed(self, subject: Subject, fault: Fault) -> Fault:
        """With its rate, if it does not come back at once in a fresh process: it may be a race."""

        def comes_back() -> bool:
            again = subject.judged(self._runner, fault.call, fresh=True)
            return fails(again) and is_alike(again.outcome, fault.judgement.outcome)

        if comes_back():
            return fault
        rate = sum(comes_back() for _ in range(_CONFIRMATIONS - 1)) / _CONFIRMATIONS
        return replace(fault, judgement=replace(fault.judgement, failure_rate=rate))


def _only_needs_contiguous(subject: Subject, fault: Fault) -> bool:
    """Without a reference, nothing says that an operation is meant to take other strides."""
    outcome = fault.judgement.outcome
    raises = outcome.verdict is Verdict.CRASH and outcome.kind != "KernelFault"
    by_strides = outcome.kind == "layout" or (raises and fault.minimized)
    return not subject.operation.reference and fault.call.has_layouts and by_strides
