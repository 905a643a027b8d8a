"""The program model: steps of Python, each with its place and the names that it defines."""

import enum
import functools
import re
from dataclasses import dataclass

# Generated names end in a number, and no local name of a step does.
_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*\d\b")

STATEMENT_GAP = 100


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
    """Which of the generator's statements made it; 0 is the program's frame.

    Statements are numbered in hundreds, and the lines of a tensor graph count on from theirs.
    """

    @functools.cached_property
    def mentions(self) -> frozenset[str]:
        """The generated names that it uses and does not define."""
        return frozenset(_NAME.findall(self.code)) - set(self.defines)


@dataclass(frozen=True)
class Listing:
    """All that the source of a program is written from."""

    steps: tuple[Step, ...]
    outputs: tuple[str, ...]
    """The names whose values are compared."""
    calls: int
    options: tuple[str, ...]
    """The keyword arguments of `compile`, as source."""
    exact: bool = False
    winner: int | None = None
    timed: bool = False
    gpu_memory: int | None = None
    hints: tuple[str, ...] = ()
    """The other items of `FUZZ`, as source."""

    def at(self, *places: Place) -> list[Step]:
        return [step for step in self.steps if step.place in places]


def mentions(code: str) -> set[str]:
    """The generated names in a piece of source."""
    return set(_NAME.findall(code))


def mentions_in_order(code: str) -> list[str]:
    """The same, each once, in the order of first mention."""
    return list(dict.fromkeys(_NAME.findall(code)))


def renamed(code: str, names: dict[str, str]) -> str:
    """The source with some generated names replaced."""
    return _NAME.sub(lambda name: names.get(name[0], name[0]), code)
