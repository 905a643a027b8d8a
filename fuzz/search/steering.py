"""Keeps a timed campaign's programs away from the bugs that it has already hit."""

import collections
from collections.abc import Iterable

from fuzz.search.trials import Detours


class Steering:
    """The fixes of the bugs that a campaign has hit, or else their triggers."""

    def __init__(self) -> None:
        self.triggers: set[frozenset[str]] = set()
        self.fixes: set[str] = set()
        self.faulty_fixes: set[str] = set()
        self._uses: collections.Counter[str] = collections.Counter()

    @property
    def fixes_on(self) -> list[str]:
        """The built-in fixes that the search has on. One that has broken a program stays off."""
        return sorted(self.fixes - self.faulty_fixes)

    def avoid(self, triggers: Iterable[Iterable[str] | None]) -> None:
        """Note that each of these sets of features brings on a bug."""
        self.triggers.update(frozenset(trigger) for trigger in triggers if trigger)

    def avoids(self, features: frozenset[str]) -> bool:
        return any(trigger <= features for trigger in self.triggers)

    def count(self, features: frozenset[str]) -> None:
        self._uses.update(features)

    def detours(self) -> Detours:
        """Muting the rarest feature of a trigger takes the least from the search."""
        return {t: min(sorted(t), key=self._uses.__getitem__) for t in self.triggers}
