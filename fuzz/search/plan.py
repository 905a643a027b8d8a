"""Which programs a campaign runs."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, replace

from generators import FAMILIES, Recipe
from oracles.case import Case
from oracles.target import Device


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
    origins: tuple[Case, ...] = ()
    """If there are any, every program is grown from these."""
    bundled: bool = True
    """Whether a share of a timed campaign is grown from bundled bugs."""
    screens: bool = False
    """Whether to screen other programs beside those that are compiled."""
    route: str = ""
    """The way that every program goes. By default a few go another way than `compile`."""

    @property
    def adaptive(self) -> bool:
        return self.programs is None

    def recipe(self, index: int, device: Device) -> Recipe:
        recipe = Recipe(self.seed, index, self.focus, plugins=self.plugins, backend=self.backend)
        return replace(
            recipe, gpu=device is Device.CUDA, cpp=device is Device.CPU, route=self.route
        )

    def indices(self) -> Iterable[int]:
        first, step = self.shard[0] - 1, self.shard[1]
        return (
            itertools.count(first, step)
            if self.programs is None
            else range(first, self.programs, step)
        )
