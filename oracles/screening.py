"""The request to screen a case, and its answer."""

import enum
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from oracles.run import Run
from oracles.verdict import Outcome


class Screen(str, enum.Enum):
    """A part of the compiler that can be run by itself."""

    OPERATORS = "operators"
    """Each aten call, through its fake kernel, and its decomposition or its lowering."""
    GRAPHS = "graphs"
    """Whole graphs, through AOTAutograd, Inductor's passes and its lowerings."""
    GUARDS = "guards"
    """A trace for any sizes, at the other sizes that its guards accept."""


@dataclass(frozen=True)
class Screening:
    """Put the case of a run through these screens."""

    run: Run
    screens: tuple[Screen, ...]
    key: str = ""
    """Decides each choice."""
    remembers: bool = False
    """Whether to go on from what the worker has screened before, and leave out repeats."""
    is_for_a_gpu: bool = False
    """Whether the suspects will be compiled on one."""

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"run": self.run.to_json()}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Screening":
        screens = tuple(map(Screen, data["screens"]))
        return cls(
            Run.from_json(data["run"]),
            screens,
            *(data[name] for name in ("key", "remembers", "is_for_a_gpu")),
        )


@dataclass(frozen=True)
class Suspect:
    """Something that a real compile should judge."""

    screen: Screen
    source: str = ""
    """A case of one operator. Without it, the suspect is the screened case."""
    resized: Mapping[str, str] = field(default_factory=dict)
    """The arguments that a second call gives other sizes, each with the source to append to it."""


@dataclass(frozen=True)
class Screened:
    """What the screens made of a case."""

    outcome: Outcome
    """That of the graph screen, or else `pass` if anything was compared. It is no verdict."""
    calls: int = 0
    """How many operator calls were compared with eager mode's."""
    suspects: tuple[Suspect, ...] = ()
    forms: tuple[str, ...] = ()
    """What the scheduler would meet in the case, from `oracles.screens.forms`."""
    operations: int = 0
    """How many its lowered graphs have."""
    fixes: tuple[str, ...] = ()
    """Those of the run's that were on: all that leave the aimed lines alone."""

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Screened":
        suspects = (Suspect(**s | {"screen": Screen(s["screen"])}) for s in data["suspects"])
        found = Outcome.from_json(data["outcome"]), data["calls"], tuple(suspects)
        return cls(*found, tuple(data["forms"]), data["operations"], tuple(data["fixes"]))
