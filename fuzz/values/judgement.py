"""A judgement: everything that the target and its reference have said about one case."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from corpus import Entry
from fuzz.values import identity, symptoms, titles
from fuzz.values.severity import Rating, Severity, rate
from oracles.case import Case
from oracles.cause import Cause
from oracles.verdict import Outcome, Stage, Verdict


@dataclass(frozen=True)
class Judgement:
    """All that the oracles say about a case."""

    case: Case
    outcome: Outcome
    reference: Outcome | None = None
    fixed_by: str | None = None
    failure_rate: float | None = None
    """Set if the failure did not come back in a fresh process."""
    cause: Cause | None = None
    """None until it has been looked for."""
    against_other_build: bool = False
    """Whether the reference is another install, or the target's without its patches."""
    against_stock_backends: bool = False
    """Whether the target has a user's back end, and only what torch's own get right counts."""
    fails_unpatched: bool = False
    """Whether such a reference passes only thanks to the built-in fixes."""
    fixes: tuple[str, ...] = ()
    """Those that are on in experiments with it, so that no known bug can take its place."""
    behind: tuple[str, ...] = ()
    """Those without which a known bug hides it."""
    faulty_fixes: tuple[str, ...] = ()
    """Those that acted, if it passes without any."""
    needs: tuple[str, ...] = ()
    """The features of the statement that fails, if its program has no others to spare."""
    backends: Mapping[str, str] = field(default_factory=dict, compare=False)
    """The verdict under each back end that the case was run with."""
    changed_lines: tuple[str, ...] = ()
    """For a regression, the aimed lines that its case runs."""
    bundled: Entry | None = None
    """The bundled bug that it is."""
    perhaps: Entry | None = None
    """A bundled bug that it only resembles."""

    @property
    def verdict(self) -> Verdict:
        return self.outcome.verdict if self.failure_rate is None else Verdict.FLAKY

    @functools.cached_property
    def symptom(self) -> str:
        return symptoms.symptom(self.case, self.outcome)

    @functools.cached_property
    def is_vague(self) -> bool:
        """Whether many bugs look like this, so that only experiments can tell which one it is."""
        return not self.fixed_by and symptoms.is_vague(self.case, self.outcome)

    @property
    def cure(self) -> str:
        """The one pass, lowering or decomposition without which it passes, if that is known."""
        cause = self.cause or Cause()
        return identity.specific_cure(cause.cure, cause.ambiguous, self.outcome.kind)

    @functools.cached_property
    def signature(self) -> str:
        text = identity.signature(self)
        return text if self.failure_rate is None else f"flaky {text}"

    @property
    def recorded(self) -> str:
        """What a build's record keeps. A crash's symptom is the same whatever fixes there are."""
        by_symptom = self.verdict in (Verdict.CRASH, Verdict.GRAPH_BREAK) and self.fixed_by
        return self.symptom if by_symptom else self.signature

    @property
    def title(self) -> str:
        title = titles.title(self.case, self.outcome, self.cause)
        if self.bundled:
            title = self.bundled.title
        if self.faulty_fixes:
            title = f"a fault of compile-fuzz's fix {' or '.join(self.faulty_fixes)}: {title}"
        rate = self.failure_rate
        return title if rate is None else f"in {rate:.0%} of fresh processes: {title}"

    @property
    def is_regression(self) -> bool:
        """Whether it fails on the target and passes on the reference."""
        passes = self.reference is not None and self.reference.verdict is Verdict.PASS
        return passes and self.outcome.verdict.differs

    @property
    def is_introduced(self) -> bool:
        """Whether the change under test broke the case."""
        is_old = self.fails_unpatched and self.fixed_by
        return self.is_regression and self.against_other_build and not is_old

    @property
    def intended(self) -> str | None:
        """The outcome's label. None excuses what the reference gets right."""
        return None if self.is_regression else self.outcome.intended

    @property
    def counts(self) -> bool:
        """Whether it is a failure of the compiler that can fail a command."""
        if self.verdict is Verdict.FLAKY or self.faulty_fixes:
            return self.is_introduced
        is_torchs_own = self.against_stock_backends
        return self.is_regression or (self.verdict.fails and not (self.intended or is_torchs_own))

    @functools.cached_property
    def rating(self) -> Rating | None:
        if self.faulty_fixes:
            return Rating(Severity.LOW, "torch passes without the built-in fixes")
        if self.bundled and self.bundled.severity and self.bundled.severity_reason:
            return Rating(Severity(self.bundled.severity), self.bundled.severity_reason)
        outcome = replace(self.outcome, intended=self.intended)
        is_right = self.backends.get(Stage.INDUCTOR.backend) == Verdict.PASS
        return rate(self.case, outcome, regressed=self.is_introduced, right_by_default=is_right)

    @property
    def severity(self) -> str | None:
        return self.rating.severity.value if self.rating else None

    def to_json(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict.value,
            "stage": self.outcome.stage and self.outcome.stage.value,
            "title": self.title,
            "signature": self.signature,
            "reference": self.reference and self.reference.verdict.value,
            "fixed_by": self.fixed_by,
            "known_as": self.bundled and self.bundled.id,
            "upstream": self.bundled and self.bundled.upstream,
            "perhaps": self.perhaps and self.perhaps.id,
            "behind": list(self.behind),
            "compiled": self.outcome.compiled,
            "intended": self.intended,
            "detail": self.outcome.detail,
            "failure_rate": self.failure_rate,
            "severity": self.severity,
            "severity_reason": self.rating and self.rating.reason,
            "cause": self.cause and self.cause.to_json(),
            "unjudged": list(self.outcome.unjudged),
            "moved_off_gpu": self.outcome.moved_off_gpu,
            "skipped_cuda_graphs": self.outcome.skipped_cuda_graphs,
            "cuda_graph_replays": self.outcome.cuda_graph_replays,
            "kernels": list(self.outcome.kernels),
            "kernels_in_graphs": list(self.outcome.kernels_in_graphs),
            "break_reasons": list(self.outcome.break_reasons),
        }


def same_failure(case: Case, outcome: Outcome, other_case: Case, other: Outcome) -> bool:
    """Whether two outcomes can be one bug. For crashes, the symptom must be the same."""
    if (outcome.verdict, outcome.intended) != (other.verdict, other.intended):
        return False
    if outcome.verdict in (Verdict.WRONG, Verdict.TIMEOUT):
        return outcome.needs_cache == other.needs_cache
    return symptoms.symptom(case, outcome) == symptoms.symptom(other_case, other)


def still_shows(case: Case, failure: Outcome, again: Outcome) -> bool:
    """Whether another run of the case has this failure: of a wrong result, its first difference."""
    return same_failure(case, failure, case, again) and (
        not failure.differences
        or any(
            (found.path, found.kind) == (failure.where, failure.kind)
            and found.beyond_default >= failure.differences[0].beyond_default
            for found in again.differences
        )
    )
