"""A finished program: its steps, its source, and the features that were drawn for it."""

import functools
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from generators.model import Listing, Place, Sort, Step
from generators.render import render


@dataclass(frozen=True)
class Program(Listing):
    """A function that is compiled once and called several times, with all that surrounds it."""

    plans_break: bool = False
    """Whether a step breaks the graph on purpose."""
    features: tuple[tuple[int, str], ...] = ()
    """Each feature that was drawn, with the statement that drew it."""

    @functools.cached_property
    def source(self) -> str:
        """The program as a case file."""
        return render(self)

    def __str__(self) -> str:
        return self.source

    @property
    def feature_names(self) -> frozenset[str]:
        return frozenset(name for _, name in self.features)

    @property
    def mixes_all(self) -> bool:
        """Whether it sends a kernel, a prune hook, an `.item()` float and a wrapper to Inductor."""
        needed = {"autotune.pruned", "item.float-from-tensor", "wrappers.stack"}
        return needed <= self.feature_names and 'backend="inductor"' in self.options

    def called_again(self, resized: Mapping[str, str]) -> "Program":
        """Compiled for any sizes, and called once more with this source after these arguments."""
        first = [step for step in self.steps if not step.call]
        changes = [
            Step(Place.CHANGE, f"{name} = {name}{code}", writes=(name,), call=1)
            for name, code in resized.items()
        ]
        options = (*(o for o in self.options if not o.startswith("dynamic=")), "dynamic=True")
        return replace(self, steps=(*first, *changes), calls=2, options=options)

    def to_json(self) -> dict[str, Any]:
        steps = [
            asdict(step) | {"place": step.place.name.lower(), "sort": step.sort.value}
            for step in self.steps
        ]
        return asdict(self) | {"steps": steps}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Program":
        steps = (
            _tuples(step, place=Place[step["place"].upper()], sort=Sort(step["sort"]))
            for step in data["steps"]
        )
        features = tuple(map(tuple, data["features"]))
        return cls(**_tuples(data, steps=tuple(Step(**step) for step in steps), features=features))


def _tuples(data: dict[str, Any], **parsed: object) -> dict[str, Any]:
    return {k: tuple(v) if isinstance(v, list) else v for k, v in data.items()} | parsed
