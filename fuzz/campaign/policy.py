"""What a campaign does first, and how much of its time triage gets."""

import math
from dataclasses import dataclass

from fuzz.campaign.findings import Finding
from fuzz.campaign.scheduler import Priority, Urgency
from fuzz.triage import severity
from fuzz.triage.failure import Failure
from oracles.verdict import Stage

AT_ONCE = Priority(Urgency.NOW)
SEARCH = Priority(Urgency.SEARCH)
FIND_TRIGGER = Priority(Urgency.SOON, 1, 1)
"""A crash hides all else in its program, so steering round a frequent one pays for itself."""
TRY_ON_HARDWARE = Priority(Urgency.LATER, 1, 3)
FOLLOW_LEAD = Priority(Urgency.LATER, 2)
FINISH_SLOW_PROGRAM = Priority(Urgency.SPARE, 2)

_VERIFY_SECONDS = 6
_FREQUENT = 3
_LEAST_PATIENCE = 12


@dataclass(frozen=True)
class Policy:
    """The options of a campaign that bear on triage. Times are those of `time.monotonic`."""

    started: float
    deadline: float = math.inf
    adaptive: bool = True
    """False for a fixed list, where no finding may depend on the order in which programs ran."""
    minimize: bool = True
    gate: str | None = None
    """The value of `--fail-on`."""
    seeks_regressions: bool = False
    """Whether a change is under test, so that other bugs matter only because they hide some."""
    exitfirst: bool = False

    def share(self, jobs: int) -> float:
        """The part of the workers' time for triage that can wait.

        The first findings come as fast on few workers as on many, so few give up a larger part.
        """
        return 0.15 if self.seeks_regressions else 0.235 + 0.17 / jobs

    @property
    def last_experiment(self) -> float:
        """After this, the time that is left goes to confirming and saving what was reached."""
        return self.deadline - min(_VERIFY_SECONDS, self._length / 5)

    @property
    def closing(self) -> float:
        """After this, triage finishes its best findings rather than starting on more failures."""
        return self.deadline - min(30, self._length / 8)

    def naming_ends(self, failure: Failure) -> float:
        """When a failure is saved without the name that experiments would give it.

        Only a regression is, since other failures would then count as new bugs. One that ends the
        campaign has no later ones to be told from, and its verdict should not wait.
        """
        judgement = failure.judgement
        if not judgement.is_regression:
            return math.inf
        if self.exitfirst and judgement.is_introduced:
            return -math.inf
        return self.last_experiment - sum(judgement.outcome.seconds.values())  # to confirm it

    def search_ends(self, slowest_examination: float) -> float:
        """A gate must examine every failure, so its search leaves time for the last ones."""
        if self.gate is None:
            return self.deadline
        needed = max(8 if self.gate == "regression" else 15, 2 * slowest_examination)
        return self.deadline - min(needed, self._length / 3)

    def patience(self, usual_seconds: float) -> float:
        """The seconds after which the search sets a program aside, so that no one stalls it."""
        if not self.adaptive or self.gate in ("new", "any"):
            return math.inf
        return max(_LEAST_PATIENCE, self._length / 10, 6 * usual_seconds)

    @property
    def seconds_to_minimize(self) -> float:
        """The most that one finding gets. A short campaign leaves the rest to `minimize DIR`."""
        return min(max(90, self._length / 8), 600)

    @property
    def _length(self) -> float:
        return max(self.deadline - self.started, 0)

    def compares_at_once(self, failure: Failure) -> bool:
        """Whether the reference sees a failure before it waits.

        That is cheap in Dynamo alone. A wrong Python value is Dynamo's too, whatever the back end.
        """
        outcome = failure.judgement.outcome
        return self.seeks_regressions or outcome.stage is Stage.DYNAMO or outcome.kind == "value"

    def is_decisive(self, failure: Failure, *, compared: bool) -> bool:
        """Whether the gate may hang on this failure. Without a gate, every failure counts."""
        return self.gate != "regression" or not compared or failure.judgement.is_regression

    def to_examine(self, failure: Failure, *, familiar: bool, same_crashes: int = 0) -> Priority:
        """`familiar` says that it looks like a bug that is known, or was hit before.

        `same_crashes` counts the crashes with its symptom that have come to wait, itself included.
        """
        judgement = failure.judgement
        gated = self.gate in ("new", "any") or (self.gate and judgement.is_regression)
        if gated or judgement.is_introduced or not self.adaptive:
            return AT_ONCE
        if same_crashes == _FREQUENT and not self.seeks_regressions:
            return Priority(Urgency.SOON)  # one finding then takes in all of them
        if self.seeks_regressions and failure.is_vague and not judgement.is_regression:
            return Priority(Urgency.SPARE)  # an old bug, whose name takes many compiles
        rank, in_dynamo = (
            severity.order(judgement.severity),
            judgement.outcome.stage is Stage.DYNAMO,
        )
        if rank == 0 and not familiar and not in_dynamo:
            return Priority(Urgency.SOON, 0, 3)  # right after the minimizing of its like
        if judgement.is_regression or not (familiar or failure.is_vague):
            return Priority(Urgency.SOON, 1)  # its message or its fix names it: a few compiles
        return Priority(Urgency.LATER, rank + familiar, in_dynamo)

    def to_minimize(self, finding: Finding) -> Priority:
        rank = severity.order(finding.entry.severity)
        if finding.judgement.is_introduced:
            return Priority(Urgency.NOW, 1)
        if self.seeks_regressions and not finding.judgement.is_regression:
            return Priority(Urgency.SPARE, rank)
        if finding.judgement.is_regression or (rank == 0 and not finding.known):
            return Priority(Urgency.SOON, rank, 2)
        return Priority(Urgency.SPARE if finding.known else Urgency.LATER, rank, 2)
