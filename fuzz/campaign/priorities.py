"""Every step of a campaign that waits for a worker, the most pressing first."""

import enum
from typing import NamedTuple


class Urgency(enum.IntEnum):
    """How long a step may be kept waiting for the search."""

    NOW = enum.auto()
    """Not at all."""
    SOON = enum.auto()
    """While triage is over its share. It may overdraw a little, to finish what matters most."""
    LATER = enum.auto()
    """While triage is over its share."""
    SPARE = enum.auto()
    """While triage is over half its share."""
    SEARCH = enum.auto()
    """The search itself, which takes every worker that triage does not."""


class Priority(NamedTuple):
    """The least goes first. Among equals the newest does: its program avoids more known bugs."""

    urgency: Urgency
    severity: int = 0
    place: int = 0


class Step(enum.Enum):
    """Within an urgency the more severe failure goes first, and then the earlier step here."""

    DECIDE_GATE = Urgency.NOW, "the exit status may hang on it"
    TRY_FIXES = Urgency.NOW, "each fix that is turned on saves the programs after it"
    MINIMIZE_REGRESSION = Urgency.NOW, "the author of the change is waiting for this case"
    EXAMINE_FREQUENT_CRASH = Urgency.SOON, "one finding then takes in all that wait"
    MINIMIZE_NEW_HIGH = Urgency.SOON, "these are what a hunt is for"
    EXAMINE_NEW_HIGH = Urgency.SOON, "past Dynamo, and like no bug that was met before"
    EXAMINE_BY_MESSAGE = Urgency.SOON, "its message names it, so it takes few compiles"
    FIND_TRIGGER = Urgency.SOON, "a crash hides all else in its program, so it pays to avoid one"
    EXAMINE_PAST_DYNAMO = Urgency.LATER, "naming it takes many compiles"
    EXAMINE_IN_DYNAMO = Urgency.LATER, "most of these need rare Python"
    MINIMIZE_NEW = Urgency.LATER, "it is saved already"
    ESCALATE = Urgency.LATER, "few crashes have a silent form"
    RERUN_WAITING = Urgency.LATER, "an earlier campaign left it unexamined"
    TRY_ON_HARDWARE = Urgency.LATER, "it only adds a record"
    EXAMINE_OLD_BUG = Urgency.SPARE, "the reference has it too, and only regressions are sought"
    MINIMIZE_KNOWN = Urgency.SPARE, "there is a small case already"
    FINISH_SLOW_PROGRAM = Urgency.SPARE, "it may take a whole timeout"
    SEARCH = Urgency.SEARCH, "it takes what is left"

    def priority(self, severity: int = 1) -> Priority:
        """`severity` is a `severity.order`."""
        urgency, _ = self.value
        return Priority(urgency, severity * (urgency is not Urgency.NOW), list(Step).index(self))
