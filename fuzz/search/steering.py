"""Chooses a campaign's programs. A timed one steers round the bugs that it has hit."""

import collections
import itertools
import threading
from collections.abc import Iterable
from dataclasses import dataclass, replace

from fuzz.runner import Runner
from fuzz.search.programs import generate
from generators import FAMILIES, Program, Recipe
from generators.choices import uniform
from oracles.target import Device

_LET_THROUGH = 0.1
"""The share of programs that keep a known trigger, since other bugs may need it too."""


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

    def __init__(self, plan: Plan, runner: Runner) -> None:
        self._plan, self._runner = plan, runner
        self._indices = iter(plan.indices())
        self._triggers: set[frozenset[str]] = set()
        self._uses: collections.Counter[str] = collections.Counter()
        self._lock = threading.Lock()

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
        recipe = self._plan.recipe(index, self._runner.build.device)
        program = generate(self._runner, recipe)
        with self._lock:
            self._uses.update(program.feature_names)
            if uniform(f"{recipe.seed}/{index}/steer") < _LET_THROUGH:
                return recipe, program
            # Muting the rarest feature of a trigger takes the least from the search.
            present = [sorted(t) for t in self._triggers if t <= program.feature_names]
            muted = frozenset(min(trigger, key=self._uses.__getitem__) for trigger in present)
        if not muted:
            return recipe, program
        recipe = replace(recipe, muted=muted)
        return recipe, generate(self._runner, recipe)
