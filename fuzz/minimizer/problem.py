"""What every pass works on: a failure to keep, and the smallest case so far that has it."""

import itertools
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar

from fuzz.lab import Judgement, Lab, same_failure
from oracles.case import Case, InvalidCase
from oracles.verdict import Outcome, Verdict

T = TypeVar("T")

SUBTLE_KINDS = "aliasing", "zero sign"
"""Differences that have causes of their own, so a reduction never moves to or from them."""


class OutOfTime(Exception):
    """The budget is spent. The problem still holds the best case so far."""


class Problem:
    """Tries candidates, `width` at a time. Which one wins does not depend on the width."""

    def __init__(
        self,
        lab: Lab,
        failure: Judgement,
        width: int = 1,
        deadline: float = float("inf"),
        on_other_bug: Callable[[Case, Outcome], None] = lambda case, outcome: None,
    ) -> None:
        self.lab, self.best = lab, failure
        self.keeps_kind = False
        """Whether a wrong result must stay wrong in the same way: in its values, say."""
        self._failure, self._width, self._deadline = failure, width, deadline
        self._on_other_bug = on_other_bug
        self._outcomes: dict[str, tuple[Case, Outcome]] = {}
        self._references: dict[str, Outcome | None] = {}

    def first(self, candidates: Iterable[tuple[T, str]]) -> T | None:
        """Move to the first candidate whose source still fails, and give its label."""
        waiting = iter(candidates)
        while batch := list(itertools.islice(waiting, self._width)):
            if time.monotonic() > self._deadline:
                raise OutOfTime
            sources = list(dict.fromkeys(source for _, source in batch))
            with ThreadPoolExecutor(len(sources)) as threads:
                results = dict(zip(sources, threads.map(self._try, sources), strict=True))
            for label, source in batch:
                if result := results[source]:
                    self.best = result
                    return label
        return None

    def _try(self, source: str) -> Judgement | None:
        failure = self._failure
        if source == self.best.case.source:
            return self.best
        if source not in self._outcomes:
            try:
                case = Case.parse(source, failure.case.path)
            except InvalidCase:
                return None
            self._outcomes[source] = case, self.lab.run(case, failure.outcome.stage)
        case, outcome = self._outcomes[source]
        if not same_failure(failure.case, failure.outcome, case, outcome):
            if outcome.verdict is Verdict.CRASH and not outcome.intended:
                self._on_other_bug(case, outcome)
            return None
        kinds = {outcome.kind, self.best.outcome.kind}
        if len(kinds) > 1 and (self.keeps_kind or kinds.intersection(SUBTLE_KINDS)):
            return None
        if source not in self._references:
            self._references[source] = self.lab.reference(case, outcome, failure.outcome.stage)
        candidate = replace(failure, case=case, outcome=outcome, reference=self._references[source])
        return candidate if self._reference_agrees(candidate) else None

    def _reference_agrees(self, candidate: Judgement) -> bool:
        """A reference that fails in another way shows a second bug, which may be reduced away."""
        if self.best.is_regression:
            return candidate.is_regression
        return _shared(candidate) or not _shared(self.best)


def _shared(judgement: Judgement) -> bool:
    """Whether the reference has the target's failure too."""
    case, reference = judgement.case, judgement.reference
    return reference is not None and same_failure(case, judgement.outcome, case, reference)
