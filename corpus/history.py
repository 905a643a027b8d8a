"""What a corpus remembers of the campaigns that wrote to it."""

import zlib
from dataclasses import dataclass, field

_MOST_SKETCHES = 3000


@dataclass(frozen=True)
class CampaignLog:
    """One campaign's totals, and its course over time."""

    id: str
    seed: int
    torch: str
    device: str
    programs: int
    seconds: float
    new: list[str] = field(default_factory=list)
    """The ids of the findings that were not known before it."""
    timeline: list[list[float]] = field(default_factory=list)
    """Rows of seconds, programs, findings and coverage points."""


@dataclass(frozen=True)
class Pool:
    """The generator features of each statement that reached something new in the compiler."""

    sketches: list[list[str]] = field(default_factory=list)

    def joined(self, other: "Pool") -> "Pool":
        """Both pools, or an even sample of them, the same in whatever order they are joined."""
        both = {tuple(sorted(sketch)) for sketch in (*self.sketches, *other.sketches)}
        kept = sorted(both, key=lambda sketch: (zlib.crc32(ascii(sketch).encode()), sketch))
        return Pool([list(sketch) for sketch in kept[:_MOST_SKETCHES]])
