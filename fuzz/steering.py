"""Chooses the programs of a campaign, and steers a timed one towards news and round old bugs."""

import collections
import itertools
import threading
from collections.abc import Iterable
from dataclasses import dataclass, replace

from corpus.history import Pool
from fuzz.feedback import Feedback
from generators import FAMILIES, Program, Recipe, generate
from generators.choices import uniform
from oracles.target import Device

_LET_THROUGH = 0.1
"""The share of programs that keep a known trigger, since other bugs may need it too."""
_SCOUTS = 2
"""Programs that feedback reads, but that do not run, for each one that does."""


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
    feedback: bool = True
    """Whether an adaptive campaign follows coverage."""

    @property
    def adaptive(self) -> bool:
        return self.programs is None

    def recipe(self, index: int, device: Device) -> Recipe:
        gpu = device is Device.CUDA
        return Recipe(
            self.seed, index, self.focus, gpu=gpu, plugins=self.plugins, backend=self.backend
        )

    def indices(self) -> Iterable[int]:
        first, step = self.shard[0] - 1, self.shard[1]
        return (
            itertools.count(first, step)
            if self.programs is None
            else range(first, self.programs, step)
        )


class Steering:
    """Hands out programs to any number of threads."""

    def __init__(self, plan: Plan, device: Device, pool: Pool | None = None) -> None:
        self._plan, self._device = plan, device
        self._feedback = Feedback(plan.seed, pool.sketches if pool else ())
        self._learns = plan.adaptive and plan.feedback
        self._indices = iter(plan.indices())
        self._triggers: set[frozenset[str]] = set()
        self._frequency: collections.Counter[str] = collections.Counter()
        self._lock = threading.Lock()

    @property
    def pool(self) -> Pool:
        """What this campaign has to pass on to the next."""
        return Pool([sorted(sketch) for sketch in self._feedback.kept])

    def reward(self, program: Program) -> None:
        """Note that a program reached something new."""
        if self._learns:
            with self._lock:
                self._feedback.note_paid(program)

    def avoid(self, features: frozenset[str]) -> None:
        """Note that these features together bring on a bug."""
        if self._plan.adaptive and features:
            with self._lock:
                if features not in self._triggers:
                    self._feedback.note_bug(features)
                self._triggers.add(features)

    def next(self) -> tuple[Recipe, Program] | None:
        """The next program, or None at the end of a fixed list."""
        with self._lock:
            index = next(self._indices, None)
            if index is None:
                return None
            recipe = self._plan.recipe(index, self._device)
            recipe, program = self._varied(recipe) if self._learns else (recipe, generate(recipe))
            self._frequency.update(program.feature_names)
            if uniform(f"{recipe.seed}/{index}/steer") < _LET_THROUGH:
                return recipe, program
            # Muting the rarest feature of a trigger takes the least from the search.
            present = [sorted(t) for t in self._triggers if t <= program.feature_names]
            muted = frozenset(min(trigger, key=self._frequency.__getitem__) for trigger in present)
        if not muted:
            return recipe, program
        recipe = replace(recipe, muted=muted)
        return recipe, generate(recipe)

    def _varied(self, recipe: Recipe) -> tuple[Recipe, Program]:
        program = generate(recipe)
        self._feedback.scout(program)
        for scout in range(_SCOUTS):  # no campaign runs a program of a negative index
            self._feedback.scout(generate(replace(recipe, index=~(recipe.index * _SCOUTS + scout))))
        if favoured := self._feedback.propose(program):
            recipe = replace(recipe, favoured=favoured)
            program = generate(recipe)
        self._feedback.note_tried(program.feature_names | favoured)
        return recipe, program
