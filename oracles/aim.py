"""What a campaign is aimed at, as its target understood `--aim` and the diffs."""

import re
from dataclasses import asdict, dataclass
from typing import Any

CHANGES = "changes"
"""Aims at what differs from the reference's install."""
OPERATOR = re.compile(r"(?:torch\.ops\.)?((?:aten|prims)\.\w+)(?:\.\w+)?")
PLACE = re.compile(
    r"(?P<file>(?:torch|triton|functorch)(?:/\w+)+\.py|/[^:\n]+\.py)"
    r"(?::(?:(?P<first>\d{1,9})(?:-(?P<last>\d{1,9}))?|(?P<function>[A-Za-z_][\w.]*)))?"
)


@dataclass(frozen=True)
class Aim:
    """A point is a line, as `torch/_inductor/lowering.py:131`, or an operator, as `aten.var`.

    A file of the user's goes by its absolute path.
    """

    points: tuple[str, ...] = ()
    """What is to be reached."""
    enclosing: tuple[str, ...] = ()
    """The other lines of the functions around those."""
    calling: tuple[str, ...] = ()
    """The lines of the functions that call those functions."""
    at_start: tuple[str, ...] = ()
    """The points that ran before any program, while torch was imported or warmed up."""
    operators: tuple[str, ...] = ()
    """Those that the aimed code or its callers are registered for, or mention."""
    names: tuple[str, ...] = ()
    """The parts of the names of the aimed functions, and of their classes."""
    words: tuple[str, ...] = ()
    """Those, and the parts of the names on the aimed lines and in the conditions above them."""
    strings: tuple[str, ...] = ()
    """Those in the conditions under which the aimed lines stand, as `pop` in `name == "pop"`."""
    numbers: tuple[int, ...] = ()
    """Whole numbers in the aimed functions, which may be thresholds."""
    options: tuple[str, ...] = ()
    """The settings of Inductor that the aimed functions and their callers read."""

    @property
    def files(self) -> set[str]:
        """A change that only removes a method has no points, just the lines around its place."""
        return {point.partition(":")[0] for point in self.points + self.enclosing if ":" in point}

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Aim":
        return cls(**{name: tuple(values) for name, values in data.items()})
