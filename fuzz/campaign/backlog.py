"""Triage that can wait, so that a torch with many shallow bugs does not starve the search."""

import collections
import enum
import threading
from collections.abc import Callable, Iterable

Chore = Callable[[], object]

_MOST_OF_A_KIND = 200


class Kind(enum.Enum):
    """What a chore does, the most rewarding for its time first."""

    TRIGGER = "finds what brings on a frequent crash, for the steering"
    NAMED = "confirms a failure that its symptom names"
    ANONYMOUS = "finds the features that a failure needs, and confirms it"
    LEAD = "follows up a crash that turned up on the way"


class Backlog:
    """Gives the newest of a kind first: its program was steered round more of the known bugs."""

    def __init__(self) -> None:
        self._chores: dict[Kind, collections.deque[Chore]] = {
            kind: collections.deque(maxlen=_MOST_OF_A_KIND) for kind in Kind
        }
        self._lock = threading.Lock()

    def __bool__(self) -> bool:
        return any(self._chores.values())

    def add(self, kind: Kind, chore: Chore) -> None:
        with self._lock:
            self._chores[kind].append(chore)

    def take(self, kinds: Iterable[Kind] = Kind) -> Chore | None:
        with self._lock:
            return next((self._chores[kind].pop() for kind in kinds if self._chores[kind]), None)
