"""Chooses a campaign's programs. A timed one seeks what it has not tried, and avoids its bugs."""

import collections
import itertools
import math
import threading
from collections.abc import Iterable
from dataclasses import dataclass, replace

from generators import FAMILIES, Program, Recipe, generate
from generators.choices import uniform
from oracles.target import Device

_LET_THROUGH = 0.1
"""The share of programs that keep a known trigger, since other bugs may need it too."""
_MOST_DRAWS, _DRAWS_FOR_ALL_JOBS = 8, 32
"""Candidates for one program. A single process generates for all jobs, and must keep up."""
_WASTED_COUNTS = 4
"""How many uses of its features a program counts for if torch declines it."""


@dataclass(frozen=True)
class Plan:
    """Which programs a campaign runs."""

    seed: int
    programs: int | None = None
    """The length of a fixed list, over all shards. Without it, the campaign adapts as it goes."""
    focus: tuple[str, ...] = FAMILIES
    shard: tuple[int, int] = (1, 1)
    plugins: tuple[str, ...] = ()
    backend: str = ""

    @property
    def adaptive(self) -> bool:
        return self.programs is None

    def recipe(self, index: int, device: Device) -> Recipe:
        recipe = Recipe(self.seed, index, self.focus, plugins=self.plugins, backend=self.backend)
        return replace(recipe, gpu=device is Device.CUDA)

    def indices(self) -> Iterable[int]:
        first, step = self.shard[0] - 1, self.shard[1]
        return (
            itertools.count(first, step)
            if self.programs is None
            else range(first, self.programs, step)
        )


class Steering:
    """Hands out programs to any number of threads."""

    def __init__(self, plan: Plan, device: Device, jobs: int) -> None:
        self._plan, self._device = plan, device
        self._draws = min(_MOST_DRAWS, max(2, _DRAWS_FOR_ALL_JOBS // jobs)) if plan.adaptive else 1
        self._indices = iter(plan.indices())
        self._triggers: set[frozenset[str]] = set()
        self._uses: collections.Counter[str] = collections.Counter()
        self._lock = threading.Lock()

    def note_wasted(self, program: Program) -> None:
        """Torch declined this program, most likely for one of its rarest features."""
        with self._lock:
            self._uses.update(dict.fromkeys(program.feature_names, _WASTED_COUNTS - 1))

    def avoid(self, features: frozenset[str]) -> None:
        """Note that these features together bring on a bug."""
        if self._plan.adaptive and features:
            with self._lock:
                self._triggers.add(features)

    def avoids(self, program: Program) -> bool:
        """Whether the program has a trigger that is known already."""
        with self._lock:
            return any(trigger <= program.feature_names for trigger in self._triggers)

    def next(self) -> tuple[Recipe, Program] | None:
        """The next program, or None at the end of a fixed list."""
        with self._lock:
            index = next(self._indices, None)
            if index is None:
                return None
            first = self._plan.recipe(index, self._device)
            recipes = [replace(first, draw=draw) for draw in range(self._draws)]
            recipe, program = max(((r, generate(r)) for r in recipes), key=self._novelty)
            self._uses.update(program.feature_names)
            if uniform(f"{recipe.seed}/{index}/steer") < _LET_THROUGH:
                return recipe, program
            # Muting the rarest feature of a trigger takes the least from the search.
            present = [sorted(t) for t in self._triggers if t <= program.feature_names]
            muted = frozenset(min(trigger, key=self._uses.__getitem__) for trigger in present)
        if not muted:
            return recipe, program
        recipe = replace(recipe, muted=muted)
        return recipe, generate(recipe)

    def _novelty(self, candidate: tuple[Recipe, Program]) -> float:
        """Rare features count most, but not rare options, which are rare for their cost.

        The divisor keeps the chosen programs about as long as the others.
        """
        program = candidate[1]
        names = (name for name in program.feature_names if not name.startswith("option."))
        rarity = math.fsum(1 / (1 + self._uses[name]) for name in names)
        return rarity / math.sqrt(len(program.source))
