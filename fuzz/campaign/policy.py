"""What a campaign does first, and how much of its time triage gets."""

import math
from dataclasses import dataclass

from fuzz.campaign.priorities import Priority, Step
from fuzz.values import severity
from fuzz.values.failure import Failure
from fuzz.values.finding import Finding
from oracles.verdict import Stage

_SHARE_OF_MANY_JOBS, _SHARE_ADDED_FOR_ONE = 0.235, 0.17
"""The first findings come as fast on few workers as on many, so few give triage a larger part."""
_SHARE_UNDER_A_CHANGE = 0.15
_VERIFY_SECONDS = 6
_FREQUENT = 3
_LEAST_PATIENCE = 12
_SECONDS_FOR_KNOWN_BUGS = 180
"""By then the frequent ones have been reported. Meeting each of the rest only delays a hunt."""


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
        """The part of the workers' time for triage that can wait."""
        usual = _SHARE_OF_MANY_JOBS + _SHARE_ADDED_FOR_ONE / jobs
        return _SHARE_UNDER_A_CHANGE if self.seeks_regressions else usual

    @property
    def searches_with_fixes(self) -> bool:
        """Whether a bug's fix stays on once it is found. A change is tested without any."""
        return self.adaptive and not self.seeks_regressions

    @property
    def all_fixes_from(self) -> float:
        """When the search turns on the fixes of the bugs that it has not met, too."""
        is_hunt = self.searches_with_fixes and not self.gate
        return self.started + _SECONDS_FOR_KNOWN_BUGS if is_hunt else math.inf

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
        if not judgement.is_introduced:
            return math.inf
        if self.exitfirst:
            return -math.inf
        return self.last_experiment - sum(judgement.outcome.seconds.values())  # to confirm it

    def search_ends(self, slowest_examination: float) -> float:
        """A gate must examine every failure, so its search leaves time for the last ones."""
        if self.gate is None:
            return self.deadline
        needed = max(8 if self.gate == "regression" else 15, 2 * slowest_examination)
        return self.deadline - min(needed, self._length / 3)

    def overtime(self, timeout: float) -> float:
        """How long a gate may run past its deadline, rather than leave a failure unexamined."""
        return 2 * timeout if self.gate else 0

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

    def is_decisive(self, failure: Failure) -> bool:
        """Whether the gate may hang on a compared failure. Without a gate, every failure counts."""
        return self.gate != "regression" or failure.judgement.is_regression

    def to_examine(self, failure: Failure, *, familiar: bool, same_crashes: int = 0) -> Priority:
        """`familiar` says that it looks like a bug that was hit before.

        `same_crashes` counts the crashes with its symptom that have come to wait, itself included.
        """
        judgement = failure.judgement
        rank, stage = severity.order(judgement.severity), judgement.outcome.stage
        if (
            (self.gate and self.is_decisive(failure))
            or judgement.is_introduced
            or not self.adaptive
        ):
            return Step.DECIDE_GATE.priority()
        if self.seeks_regressions and (judgement.is_vague or self.gate):
            return Step.EXAMINE_OLD_BUG.priority(rank)
        if same_crashes == _FREQUENT and not self.seeks_regressions:
            return Step.EXAMINE_FREQUENT_CRASH.priority(0)
        if rank == 0 and not familiar and stage is not Stage.DYNAMO:
            return Step.EXAMINE_NEW_HIGH.priority(rank)
        if not (familiar or judgement.is_vague):
            return Step.EXAMINE_BY_MESSAGE.priority()
        step = Step.EXAMINE_IN_DYNAMO if stage is Stage.DYNAMO else Step.EXAMINE_PAST_DYNAMO
        return step.priority(rank + familiar)

    def to_minimize(self, finding: Finding) -> Priority:
        rank = severity.order(finding.entry.severity)
        if finding.judgement.is_introduced:
            return Step.MINIMIZE_REGRESSION.priority()
        if finding.known or self.seeks_regressions or finding.judgement.faulty_fixes:
            return Step.MINIMIZE_KNOWN.priority(rank)
        return (Step.MINIMIZE_NEW if rank else Step.MINIMIZE_NEW_HIGH).priority(rank)
