"""The one request that a worker answers."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from oracles.case import Case
from oracles.verdict import Stage


@dataclass(frozen=True)
class Route:
    """A way to compile, and how far to go on it."""

    name: str = ""
    """By default it is the one in the case's hints."""
    last_stage: Stage | None = None
    """None goes as far as the case asks."""
    backend: str = ""
    """Takes the place of each back end that the case names."""
    twin_folder: str = ""
    """On the warm-cache route, where the case's twin leaves its caches."""
    is_twin: bool = False
    """Whether to do no more than that: compile once, and judge nothing."""


@dataclass(frozen=True)
class Probes:
    """What a run watches, and which part of the case it compiles."""

    lines: bool = False
    """Have the outcome list the lines of the compiler that ran, as `executed`."""
    aim: bool = False
    """Have it list which lines in and near the campaign's aim ran, as `aimed`."""
    capture_in: str | None = None
    """Run each graph eagerly, and write it into this folder as an `oracles.graph.Graph`."""
    pieces_in: str = ""
    """For a script, have the watcher write there just the few calls of a graph that are wrong."""
    first_nodes: int | None = None
    """Compile only so many of the outcome's `sites`, and run the rest eagerly."""
    first_lines: int | None = None
    """Likewise for its `traced_lines`."""
    snippet: str = ""
    """Python to run before the compiled side. It may spoil the worker."""


@dataclass(frozen=True)
class Run:
    """Judge this case in this way."""

    case: Case
    route: Route = field(default_factory=Route)
    fixes: tuple[str, ...] = ()
    """Names from `oracles.fixes.library`."""
    switches: tuple[str, ...] = ()
    """Names from `oracles.switches`."""
    probes: Probes = field(default_factory=Probes)

    def to_json(self) -> dict[str, Any]:
        case = {"source": self.case.source, "path": self.case.path and str(self.case.path)}
        return asdict(self) | {"case": case}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Run":
        source, path = data["case"]["source"], data["case"]["path"]
        route, stage = data["route"], data["route"]["last_stage"]
        return cls(
            Case.parse(source, path and Path(path)),
            Route(**route | {"last_stage": stage and Stage(stage)}),
            tuple(data["fixes"]),
            tuple(data["switches"]),
            Probes(**data["probes"]),
        )
