"""What every pass works on: a failure to keep, and the smallest case so far that has it."""

import itertools
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TypeVar

from fuzz.reduce.kept import Kept
from fuzz.runner import Runner
from fuzz.triage.fixing import helps
from fuzz.values.identity import SUBTLE_KINDS
from fuzz.values.judgement import Judgement, same_failure
from oracles.case import Case, InvalidCase
from oracles.verdict import Outcome, Verdict

T = TypeVar("T")
R = TypeVar("R")

STEADY_WIDTH = 2
"""Up to this width a reduction takes the same steps. Beyond it, it also combines edits."""
_UNCHECKED_HOOKS = re.compile(
    r"__torch_|prune_configs_by|register_(fake|backend)|backend=\w|kernel_options|BLOCK_SIZE="
)
"""An edit can break such a hook and still run eagerly, so another crash is no sign of a bug.

Eager mode checks no dispatch hook's contract, calls no prune hook for a single config, and never
runs a fake implementation or a back end. Nor does it read the sizes of flex attention's tiles.
"""


class Problem:
    """Tries candidates, as many at a time as the runner has jobs."""

    def __init__(self, runner: Runner, failure: Judgement) -> None:
        self.runner, self.best = runner.with_fixes(failure.fixes), failure
        self.keeps_kind = False
        """Whether a wrong result must stay wrong in the same way: in its values, say."""
        self.other_crashes: dict[str, Judgement] = {}
        """By symptom, the first candidate that crashed in another way than the failure."""
        self._failure, self._width = failure, runner.jobs
        self._outcomes: dict[str, tuple[Case, Outcome]] = {}
        self._kept = Kept(failure.case.source)
        self._judged: dict[str, Judgement | None] = {}

    def first(self, candidates: Iterable[tuple[T, str]]) -> T | None:
        """Move to the first candidate whose source still fails, and give its label."""
        waiting = iter(candidates)
        while batch := list(itertools.islice(waiting, self._width)):
            results = self._map(self._try, [source for _, source in batch])
            for label, source in batch:
                if result := results[source]:
                    self.best = result
                    return label
        return None

    def promising(self, candidates: Iterable[tuple[T, str]]) -> list[list[T]]:
        """With workers to spare, try all at once: those that fail alone are worth combining.

        Gives ever fewer of their labels, to be combined and passed to `first`.
        """
        listed = list(candidates) if self._width > STEADY_WIDTH else []
        fails = self._map(self._on_target, [source for _, source in listed])
        good = [label for label, source in listed if fails[source]]
        return [good[: len(good) >> halvings] for halvings in range(3) if len(good) >> halvings > 1]

    def _map(self, work: Callable[[str], R], sources: list[str]) -> dict[str, R]:
        distinct = list(dict.fromkeys(sources))
        return dict(zip(distinct, self.runner.map(work, distinct), strict=True))

    def _on_target(self, source: str) -> tuple[Case, Outcome] | None:
        """The case and its outcome, if the target still has the failure."""
        failure = self._failure
        if source not in self._outcomes:
            try:
                case = Case.parse(source, failure.case.path)
            except InvalidCase:
                return None
            if not self._kept.survive_in(source):
                return None
            self._outcomes[source] = case, self.runner.run(case, failure.outcome.stage)
        case, outcome = self._outcomes[source]
        if not same_failure(failure.case, failure.outcome, case, outcome):
            crashed = outcome.verdict is Verdict.CRASH and not outcome.intended
            if crashed and not _UNCHECKED_HOOKS.search(source):
                crash = Judgement(case, outcome, fixes=failure.fixes)
                self.other_crashes.setdefault(crash.symptom, crash)
            return None
        kinds = {outcome.kind, self.best.outcome.kind}
        drifted = len(kinds) > 1 and (self.keeps_kind or kinds.intersection(SUBTLE_KINDS))
        spoiled = _expects_nan(outcome) and not _expects_nan(failure.outcome)
        return None if drifted or spoiled else (case, outcome)

    def _try(self, source: str) -> Judgement | None:
        if source == self.best.case.source:
            return self.best
        if (found := self._on_target(source)) is None:
            return None
        if source not in self._judged:
            self._judged[source] = self._if_same_bug(*found)
        candidate = self._judged[source]
        return candidate if candidate and self._reference_agrees(candidate) else None

    def _if_same_bug(self, case: Case, outcome: Outcome) -> Judgement | None:
        """The candidate, if what cures the failure cures it too."""
        runner, failure = self.runner, self._failure
        stage, candidate = failure.outcome.stage, replace(failure, case=case, outcome=outcome)
        if failure.fixed_by:
            fixed = runner.with_fixes((*failure.fixes, failure.fixed_by)).run(case, stage)
            if not helps(case, outcome, fixed):
                return None
        cure = failure.cause.cure if failure.cause and failure.cure and failure.is_vague else ()
        if cure and runner.run(case, stage, cure).verdict is not Verdict.PASS:
            return None
        if not runner.reference_is_another_build:
            return candidate
        return replace(candidate, reference=runner.reference(case, outcome, stage))

    def _reference_agrees(self, candidate: Judgement) -> bool:
        """Whether the reference still passes, or still shares the failure, if it did before.

        If it failed in another way, the case had a second bug, and that one is free to go.
        """
        if not self.runner.reference_is_another_build:
            return True
        if self.best.is_regression:
            return candidate.is_regression
        return _shared(candidate) or not _shared(self.best)


def _expects_nan(outcome: Outcome) -> bool:
    """A case whose right answer is NaN convinces no one, and may show another bug."""
    return any(difference.eager == "nan" for difference in outcome.differences[:1])


def _shared(judgement: Judgement) -> bool:
    """Whether the reference has the target's failure too. A wrong result must be the same one."""
    case, outcome, reference = judgement.case, judgement.outcome, judgement.reference
    if reference is None or not same_failure(case, outcome, case, reference):
        return False
    return outcome.verdict is not Verdict.WRONG or outcome.where == reference.where
