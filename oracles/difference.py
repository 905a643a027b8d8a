"""One way in which the compiled side's results differ from the eager side's.

Each `repro.py` carries a copy, so this imports nothing from the project.
"""

from dataclasses import dataclass
from typing import Any

ZEROS_FOR_NONE = "zeros for None"
"""The kind that a gradient has which nothing reached. It is common, and so must hide no other."""
MEMORY_FORMAT = "memory format"
"""The kind of a result that is contiguous or channels-last in eager mode alone."""
REUSED_MEMORY = "values after a later call"
"""The kind of a result that is right until a user's back end uses its memory again."""
DISTRIBUTION = "distribution"
"""The kind of a random result whose numbers could not have come from eager mode."""


def on_rank(rank: int, path: str) -> str:
    """The path of a result on a rank other than the first."""
    return f"rank {rank}'s {path}"


def without_rank(path: str) -> str:
    """Where that result is on its own rank."""
    return path.partition("'s ")[2] if path.startswith("rank ") else path


@dataclass(frozen=True)
class Difference:
    """What the two sides hold at one path into their results."""

    path: str
    """Such as `result[0].grad`."""
    kind: str
    """`values`, `dtype`, `aliasing` and so on."""
    eager: str
    compiled: str
    at: tuple[int, ...] = ()
    """The index of the first element that differs, whose two values are given."""
    count: int = 1
    """How many elements differ, of `total`."""
    total: int = 1
    gap: float = 0.0
    """The largest finite distance between elements that differ."""
    beyond_default: bool = True
    """False if `torch.testing.assert_close` would accept the values with its default tolerances."""
    shared_with: str = ""
    """For `aliasing`, a path whose memory this one shares on one side only."""

    def sentence(self, second: str = "compiled") -> str:
        """One line for a person. `second` names the side that is not the eager one."""
        where = f" at {list(self.at)} ({self.count} of {self.total} differ)" if self.at else ""
        return f"{self.path} ({self.kind}): eager {self.eager}, {second} {self.compiled}{where}"

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Difference":
        parsed: dict[str, Any] = {"at": tuple(data.get("at", ()))}
        return cls(**data | parsed)
