"""A finding: one bug, as a campaign has met it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from corpus import Entry
from fuzz.values.failure import Failure
from fuzz.values.judgement import Judgement


@dataclass(frozen=True)
class Finding:
    """Its entry, the best case of it so far, and how often the campaign has met it."""

    entry: Entry
    failure: Failure
    path: Path
    hits: int = 1
    known: bool = False
    minimize_seconds: float | None = None

    @property
    def id(self) -> str:
        return self.entry.id

    @property
    def judgement(self) -> Judgement:
        return self.failure.judgement

    @property
    def first_seconds(self) -> float:
        return self.entry.first_seconds or 0.0

    @property
    def is_minimized(self) -> bool:
        """Whether its case is, or the corpus already had a minimized one that says as much."""
        old = self.failure.stored
        as_telling = old and (old.reference == "pass" or not self.judgement.is_regression)
        return self.entry.minimized or bool(old and old.minimized and as_telling)

    def meets(self, gate: str) -> bool:
        """Whether `--fail-on` with this value fails for it."""
        judgement = self.judgement
        regressed = (
            judgement.is_introduced if judgement.against_other_build else judgement.is_regression
        )
        return (
            judgement.counts and {"any": True, "new": not self.known, "regression": regressed}[gate]
        )

    def to_json(self) -> dict[str, Any]:
        names = "id", "signature", "group", "first_seconds", "origin", "seed"
        return self.judgement.to_json() | {
            **{name: getattr(self.entry, name) for name in names},
            "confirmed_on": self.entry.confirmed_on,
            "known": self.known,
            "minimized": self.is_minimized,
            "minimize_seconds": self.minimize_seconds and round(self.minimize_seconds, 1),
            "hits": self.hits,
            "path": str(self.path),
            "features": sorted(self.failure.trigger or ()),
        }
