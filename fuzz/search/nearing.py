"""Keeps the programs that came nearest to an aim, and learns which features took them there."""

import collections
import random
from dataclasses import dataclass

from fuzz.search.progress import points_of
from fuzz.search.trials import Trial
from generators import Recipe
from oracles.aim import Aim
from oracles.case import Case
from oracles.verdict import Verdict

_KEPT = 12
"""Programs for each point."""
_RECENT = 400
"""Features are weighed over so many of the latest programs."""
_RING_SHARES = 1.0, 0.15, 0.03
"""Of the aimed points, the lines around them, and the lines of their callers."""


@dataclass(frozen=True)
class Kept:
    """A passing program. A rewritten one has the recipe and the features of its first ancestor."""

    case: Case
    recipe: Recipe | None
    features: frozenset[str]
    seconds: float


@dataclass(frozen=True)
class Lead:
    """A program to go on from."""

    kept: Kept
    telling: list[str]
    """Its features, those first that most likely made it reach the chosen point."""
    rarity: float
    """The share of the programs that were drawn afresh and did not reach that point."""


class Nearing:
    def __init__(self, aim: Aim) -> None:
        self._rings = [set(aim.points), set(aim.enclosing), set(aim.calling)]
        self._kept: dict[str, list[Kept]] = collections.defaultdict(list)
        self._hits: collections.Counter[str] = collections.Counter()
        self._fresh_hits: collections.Counter[str] = collections.Counter()
        self._fresh = 0
        self._recent = collections.deque[tuple[frozenset[str], set[str]]](maxlen=_RECENT)

    def learn(self, trial: Trial, parent: Kept | None, chance: random.Random) -> None:
        """`parent` is the kept program that it was made from, if any."""
        points = points_of(trial.outcome)
        self._hits.update(points)
        if parent is None:
            self._fresh += 1
            self._fresh_hits.update(points)
        if trial.program:
            self._recent.append((trial.features, points))
        if trial.outcome.verdict is not Verdict.PASS:
            return
        origin = parent if parent and not trial.program else trial
        kept = Kept(trial.case, origin.recipe, origin.features, sum(trial.outcome.seconds.values()))
        for point in sorted(points):
            others = self._kept[point]
            others.append(kept)
            if len(others) > _KEPT:  # the slower of two, so that quick ones stay and others get in
                others.remove(max(chance.sample(others, 2), key=lambda other: other.seconds))

    def forget(self, case: Case) -> None:
        for point, programs in list(self._kept.items()):
            programs[:] = [kept for kept in programs if kept.case != case]
            if not programs:
                del self._kept[point]

    def lead(self, chance: random.Random) -> Lead | None:
        """A program that reached a point which is near the aim and seldom reached."""
        rings = [sorted(ring & self._kept.keys()) for ring in self._rings]
        shares = [share * bool(ring) for share, ring in zip(_RING_SHARES, rings, strict=True)]
        if not any(shares):
            return None
        (ring,) = chance.choices(rings, shares)
        (point,) = chance.choices(ring, [self._hits[point] ** -2 for point in ring])
        options = self._kept[point]
        (kept,) = chance.choices(options, [1 / (0.1 + option.seconds) for option in options])
        rarity = 1 - self._fresh_hits[point] / (self._fresh + 1)
        rarity = rarity if rings[0] else max(rarity, 0.5)  # the aim itself is still to be reached
        return Lead(kept, self._telling(kept, point, chance), rarity)

    def _telling(self, kept: Kept, point: str, chance: random.Random) -> list[str]:
        """By Ochiai's score, shaken a little: one program alone says little."""
        drawn, reached = collections.Counter[str](), collections.Counter[str]()
        for features, points in self._recent:
            drawn.update(features & kept.features)
            reached.update(features & kept.features if point in points else ())
        scores = {
            name: (reached[name] + 0.1) / (drawn[name] + 1) ** 0.5 * chance.uniform(0.6, 1)
            for name in sorted(kept.features)
        }
        return sorted(scores, key=scores.__getitem__, reverse=True)
