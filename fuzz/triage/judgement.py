"""A judgement: everything that the target and its reference have said about one case."""

import functools
from dataclasses import dataclass
from typing import Any

from fuzz.triage import signatures, titles
from fuzz.triage.severity import Rating, rate
from oracles import switches
from oracles.case import Case
from oracles.cause import Cause
from oracles.verdict import Outcome, Verdict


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

    @property
    def verdict(self) -> Verdict:
        return self.outcome.verdict if self.failure_rate is None else Verdict.FLAKY

    @functools.cached_property
    def signature(self) -> str:
        text = signatures.signature(self.case, self.outcome, self.reference, self.fixed_by)
        return text if self.failure_rate is None else f"flaky {text}"

    @functools.cached_property
    def form(self) -> str:
        """The group that the case has by its looks alone."""
        return signatures.group(self.case, self.outcome, self.reference, self.fixed_by)

    @property
    def group(self) -> str:
        """What minimized findings of one bug share: their cure, or else their form."""
        if self.identity and not self.fixed_by:
            return signatures.identifier(f"{self.identity} {self.is_regression}")
        return self.form

    @property
    def title(self) -> str:
        title = titles.title(self.case, self.outcome, self.cause)
        rate = self.failure_rate
        return title if rate is None else f"in {rate:.0%} of fresh processes: {title}"

    @property
    def is_regression(self) -> bool:
        """Whether it fails on the target and passes on the reference."""
        return self.reference is not None and self.reference.verdict is Verdict.PASS

    @property
    def is_introduced(self) -> bool:
        """Whether the change under test broke the case. A built-in fix is no such change."""
        return self.is_regression and self.against_other_build and not self.fixed_by

    @functools.cached_property
    def rating(self) -> Rating | None:
        return rate(self.case, self.outcome, regressed=self.is_introduced)

    @property
    def severity(self) -> str | None:
        return self.rating.severity.value if self.rating else None

    @property
    def identity(self) -> str:
        """The cure that names this bug, or "" if none is known that is specific enough.

        A harmless bug in a pass must not hide wrong numbers from the same pass.
        """
        if not (self.cause and (name := self.cause.identity)):
            return ""
        if self.outcome.kind in signatures.SUBTLE_KINDS:
            return f"{name} {self.outcome.kind}"
        return "" if any(map(switches.is_general, self.cause.cure)) else name

    def to_json(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict.value,
            "stage": self.outcome.stage and self.outcome.stage.value,
            "title": self.title,
            "signature": self.signature,
            "reference": self.reference and self.reference.verdict.value,
            "fixed_by": self.fixed_by,
            "compiled": self.outcome.compiled,
            "intended": self.outcome.intended,
            "detail": self.outcome.detail,
            "failure_rate": self.failure_rate,
            "severity": self.severity,
            "severity_reason": self.rating and self.rating.reason,
            "cause": self.cause and self.cause.to_json(),
            "unjudged": list(self.outcome.unjudged),
            "moved_off_gpu": self.outcome.moved_off_gpu,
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
    return signatures.symptom(case, outcome) == signatures.symptom(other_case, other)
