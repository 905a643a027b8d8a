"""What watched processes are told, and what they tell: JSON files in one folder. No torch here."""

import json
import os
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from oracles.cause import Site
from oracles.verdict import Outcome

VARIABLE = "COMPILE_FUZZ_WATCH"
"""Names the folder, in the environment of each process that is to be watched."""

_GROWTH = 5
_MOST_NEW_SHAPES = 8


@dataclass(frozen=True)
class Order:
    """Which calls of each graph are checked, and what else a watched process does."""

    first: int = 2
    """So many calls in a row."""
    every: int | None = None
    """After those, each such call. Without it, calls 25, 125, 625 and so on."""
    most: int | None = None
    """No more than so many of them."""
    pieces: str = ""
    """The folder for the few calls of a wrong graph that are wrong by themselves. Without one,
    they are not looked for."""
    patches: tuple[str, ...] = ()
    """The files of `--patch`."""
    script: dict[str, Any] | None = None
    """Under `check`: the run, the device and the folder of the script that started the process."""

    @classmethod
    def asked(
        cls, calls: int | None, every: int | None, pieces: str, patches: tuple[str, ...] = ()
    ) -> "Order":
        """That for `--calls` and `--every`."""
        return cls(calls or cls.first, every, None if every else calls, pieces, patches)

    def checks(self, call: int, checked: int, new_shapes: int) -> bool:
        """`new_shapes` counts the shapes met so far, or is 0 if this call's were met before."""
        if self.most is not None and checked >= self.most:
            return False
        if call <= self.first or 0 < new_shapes <= _MOST_NEW_SHAPES:
            return True
        if self.every:
            return call % self.every == 0
        return any(call == _GROWTH**power for power in range(2, call.bit_length()))

    def environment(self, folder: Path) -> dict[str, str]:
        """Save it there, and give the variables that have each new Python process follow it."""
        (folder / "order.json").write_text(json.dumps(asdict(self)))
        paths = [str(Path(__file__).with_name("site")), os.environ.get("PYTHONPATH")]
        return {VARIABLE: str(folder), "PYTHONPATH": os.pathsep.join(filter(None, paths))}

    @classmethod
    def load(cls, folder: Path) -> "Order":
        order = cls(**json.loads((folder / "order.json").read_text()))
        return replace(order, patches=tuple(order.patches))


@dataclass
class GraphReport:
    """What has become of one compiled graph."""

    number: int
    place: str
    """Such as `forward at model.py:21`."""
    device: str = "cpu"
    calls: int = 0
    checked: int = 0
    checked_backward: int = 0
    replays: int = 0
    """How many of its checked calls replayed a CUDA graph."""
    seconds: float = 0.0
    """What its checks have taken."""
    unjudged: list[str] = field(default_factory=list)
    """Why some or all of it could not be compared."""
    lost_formats: list[str] = field(default_factory=list)
    """The results that are contiguous or channels-last in eager mode alone."""
    failure: Outcome | None = None
    culprits: list[Site] = field(default_factory=list)
    """The calls of a wrong graph that are wrong by themselves."""
    source: str = ""
    """Where the last of them is, as `FILE:LINE`."""
    piece: str = ""
    """The file that holds them, as an `oracles.graph.Graph`."""

    def note(self, reason: str) -> None:
        if reason not in self.unjudged:
            self.unjudged.append(reason)


@dataclass
class ProcessReport:
    """What one process has compiled."""

    python: str
    pid: int
    rank: int | None = None
    graphs: list[GraphReport] = field(default_factory=list)
    breaks: list[str] = field(default_factory=list)
    """Each as `FILE:LINE: REASON`."""
    outside: list[str] = field(default_factory=list)
    """The parts of compiled modules whose parameters no graph has taken."""
    is_script: bool = False
    """Under `check`, whether it is the script's own process."""
    error: str = ""
    """Why it could not be watched."""

    def save(self, folder: Path) -> None:
        partial = folder / f"{self.pid}.partial"
        partial.write_text(json.dumps(asdict(self)))
        partial.replace(folder / f"process-{self.pid}.json")


def read_reports(folder: Path) -> list[ProcessReport]:
    """Those that are there so far, in the order of their ranks."""
    reports = []
    for path in folder.glob("process-*.json"):
        data = json.loads(path.read_text())
        for graph in data["graphs"]:
            graph["failure"] = graph["failure"] and Outcome.from_json(graph["failure"])
            graph["culprits"] = [Site(**site) for site in graph["culprits"]]
        reports.append(
            ProcessReport(**data | {"graphs": [GraphReport(**g) for g in data["graphs"]]})
        )
    return sorted(reports, key=lambda report: (report.rank or 0, report.pid))
