"""Keeps the programs that came nearest to an aim, and learns which features took them there.

A campaign with no aim has no pool. Rewriting the programs that reached new lines found less than
the plain search did in ten minutes on a GPU: 3 `high` entries against 8, and 3% less coverage.
"""

import collections
import random
from dataclasses import dataclass, replace

from fuzz.search.progress import points_of
from fuzz.search.trials import Trial
from generators import Program, Recipe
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
    at_work: tuple[str, ...] = ()
    """Its lines that the compiler was working on when it reached the point that it is kept for."""
    features_at_work: frozenset[str] = frozenset()
    """Those of the statements that have these lines."""


@dataclass(frozen=True)
class Lead:
    """A program to go on from."""

    kept: Kept
    telling: list[str]
    """Its features, those first that most likely made it reach the chosen point."""
    rarity: float
    """The share of the programs that were drawn afresh and did not reach that point."""

    @property
    def operators(self) -> list[str]:
        """The telling features that are rules of tensor graphs."""
        return [name for name in self.telling if name.startswith("op.")]

    def favoured(self, chance: random.Random) -> list[str]:
        """Features for a new program that is to reach the same point."""
        operators = self.operators
        others = [name for name in self.telling if name not in operators]
        if at_work := [name for name in self.telling if name in self.kept.features_at_work]:
            # The rest may be what it takes as well, such as an option or large sizes.
            rest = [name for name in others if name not in at_work][:4]
            return at_work[: chance.randint(2, 6)] + [n for n in rest if chance.random() < 0.5]
        rest = [name for name in others[3:] if chance.random() < 0.4]
        return operators[: chance.randint(1, 4)] + others[:3] + rest


class AimedSeedPool:
    def __init__(self, aim: Aim) -> None:
        self._rings = [set(aim.points), set(aim.enclosing), set(aim.calling)]
        self._kept: dict[str, list[Kept]] = collections.defaultdict(list)
        self._hits: collections.Counter[str] = collections.Counter()
        self._fresh_hits: collections.Counter[str] = collections.Counter()
        self._fresh = 0
        self._followed: collections.Counter[frozenset[str]] = collections.Counter()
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
        source = dict(enumerate(map(str.strip, trial.case.source.split("\n")), 1))
        features = _features_by_line(trial.program) if trial.program else {}
        for point in sorted(points):
            lines = tuple(filter(None, map(source.get, trial.outcome.aimed.get(point, ()))))
            own = frozenset(name for line in lines for name in features.get(line, ()))
            own = parent.features_at_work if parent and not trial.program else own
            others = self._kept[point]
            others.append(replace(kept, at_work=lines, features_at_work=own))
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
        (kept,) = chance.choices(options, list(map(self._promise, options)))
        self._followed[kept.features_at_work] += 1
        rarity = 1 - self._fresh_hits[point] / (self._fresh + 1)
        rarity = rarity if rings[0] else max(rarity, 0.5)  # the aim itself is still to be reached
        return Lead(kept, self._telling(kept, point, chance), rarity)

    def _promise(self, kept: Kept) -> float:
        """Quick programs come first, and those that reach the point in a way that is little tried.

        All whose way is not known count as one way.
        """
        return 1 / (0.1 + kept.seconds) / (2 + self._followed[kept.features_at_work])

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


def _features_by_line(program: Program) -> dict[str, list[str]]:
    """For the text of each line that a statement wrote, the features which that statement drew."""
    drawn = collections.defaultdict(list)
    for statement, name in program.features:
        drawn[statement].append(name)
    steps = (step for step in program.steps if step.statement)
    return {line.strip(): drawn[step.statement] for step in steps for line in step.code.split("\n")}
