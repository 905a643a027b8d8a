"""The program model: steps of Python, each with its place and the names that it defines."""

import enum
import functools
import re
from dataclasses import asdict, dataclass
from typing import Any

# Generated names end in a number, and no local name of a step does.
_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*\d\b")


class Place(enum.IntEnum):
    """Where a step stands in the case, in the order that places first run."""

    MODULE = enum.auto()
    SETUP = enum.auto()
    """In `scenario`, before the compiled function, which may close over it."""
    ARGUMENT = enum.auto()
    """Like `SETUP`, and passed to the compiled function."""
    BODY = enum.auto()
    """In the compiled function."""
    ENTRY = enum.auto()
    """Wraps the function `fn` in what is then compiled."""
    CHANGE = enum.auto()
    """Before one call."""
    AROUND = enum.auto()
    """A context manager around one call."""
    AFTER = enum.auto()
    """After every call, on what it returned."""
    SWEEP = enum.auto()
    """A loop after the last call, which makes one more call for each of its turns."""


class Sort(str, enum.Enum):
    """What a step defines. Values of one sort can stand in for each other, `OTHER` aside."""

    TENSOR = "tensor"
    NUMBER = "number"
    FUNCTION = "function"
    OTHER = "other"


@dataclass(frozen=True)
class Step:
    """One or more Python statements that stay or go together."""

    place: Place
    code: str
    defines: tuple[str, ...] = ()
    """The first is the step's result."""
    sort: Sort = Sort.OTHER
    writes: tuple[str, ...] = ()
    """The names whose values it changes or rebinds. It is needed as long as one of them is."""
    call: int = 0
    """For `CHANGE` and `AROUND`, which call."""
    statement: int = 0
    """Which of the generator's statements made it; 0 is the program's frame."""

    @functools.cached_property
    def mentions(self) -> frozenset[str]:
        """The generated names that it uses and does not define."""
        return frozenset(_NAME.findall(self.code)) - set(self.defines)


@dataclass(frozen=True)
class Program:
    """A function that is compiled once and called several times, with all that surrounds it."""

    steps: tuple[Step, ...]
    outputs: tuple[str, ...]
    """The names whose values are compared."""
    calls: int
    options: tuple[str, ...]
    """The keyword arguments of `compile`, as source."""
    exact: bool = False
    winner: int | None = None
    timed: bool = False
    plans_break: bool = False
    """Whether a step breaks the graph on purpose."""
    features: tuple[tuple[int, str], ...] = ()
    """Each feature that was drawn, with the statement that drew it."""

    @functools.cached_property
    def source(self) -> str:
        """The program as a case file."""
        from generators.render import render  # which needs the classes of this module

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

    def at(self, *places: Place) -> list[Step]:
        return [step for step in self.steps if step.place in places]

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


def mentions(code: str) -> set[str]:
    """The generated names in a piece of source."""
    return set(_NAME.findall(code))


def rename(code: str, old: str, new: str) -> str:
    """The source with one generated name replaced."""
    return _NAME.sub(lambda name: new if name[0] == old else name[0], code)


def _tuples(data: dict[str, Any], **parsed: object) -> dict[str, Any]:
    return {k: tuple(v) if isinstance(v, list) else v for k, v in data.items()} | parsed
