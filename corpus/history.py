"""What a corpus remembers of each campaign that wrote to it."""

from dataclasses import dataclass, field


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
