"""Findings: how a judgement becomes a corpus entry."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from corpus import Entry
from fuzz.reports.stored import described, files_of
from fuzz.runner import Runner
from fuzz.triage import signatures
from fuzz.triage.judgement import Judgement
from generators import Recipe
from oracles.verdict import Verdict


@dataclass
class Finding:
    """A failure with a signature of its own, and how often one campaign has met it."""

    signature: str
    judgement: Judgement
    """On the smallest case so far."""
    recipe: Recipe | None
    original: str
    """The source in which it was found."""
    first_seconds: float
    hits: int = 1
    features: frozenset[str] | None = None
    """The generator features that it needs, once that is known."""
    triggers: set[frozenset[str]] = field(default_factory=set)
    """The features that its other hits needed."""
    minimized: bool = False
    known: bool = False
    known_as: str | None = None
    """The id of the bundled bug that has its signature or its group."""
    bundled: Entry | None = None
    """The bundled bug that has its signature."""
    history: list[str] = field(default_factory=list)
    """For a flaky finding, the cases that its worker ran before it."""
    path: Path = Path()
    aliases: set[str] = field(default_factory=set)
    """The signatures of other findings of the same bug, which were joined with this one."""
    stored: Entry | None = None
    """The minimized entry that the corpus already had for it."""
    minimize_seconds: float | None = None

    @property
    def key(self) -> str:
        return key(self.signature, self.judgement.verdict, self.bundled)

    @property
    def id(self) -> str:
        return self.stored.id if self.stored else signatures.identifier(self.key)

    @property
    def is_minimized(self) -> bool:
        return self.minimized or self.stored is not None

    @property
    def group(self) -> str:
        """Until a wrong result is minimized, its form says nothing about its cause."""
        if entry := self.stored or (None if self.judgement.fixed_by else self.bundled):
            return entry.group
        settled = self.minimized or self.judgement.fixed_by
        return self.judgement.group if settled else self.id

    def follows(self, recipe: Recipe | None) -> bool:
        """Whether that program comes before this finding's in a fixed list."""
        return recipe is not None and (self.recipe is None or recipe.index < self.recipe.index)

    def count(self, signature: str, features: frozenset[str] | None) -> None:
        """Note another hit."""
        self.hits += 1
        self.aliases.add(signature)
        self.triggers.update(filter(None, [features]))

    def absorb(self, other: "Finding") -> None:
        """Take over the hits of another finding of the same bug."""
        self.hits += other.hits
        self.aliases |= {other.signature, *other.aliases}
        self.triggers.update(filter(None, [other.features, *other.triggers]))
        self.first_seconds = min(self.first_seconds, other.first_seconds)

    def meets(self, gate: str) -> bool:
        """Whether `--fail-on` with this value fails for it. A flaky finding fails no gate."""
        met = {"any": True, "new": not self.known, "regression": self.judgement.is_regression}
        return met[gate] and self.judgement.verdict is not Verdict.FLAKY

    def to_json(self) -> dict[str, Any]:
        return self.judgement.to_json() | {
            "id": self.id,
            "signature": self.signature,
            "known": self.known,
            "known_as": self.known_as,
            "group": self.group,
            "minimized": self.is_minimized,
            "minimize_seconds": self.minimize_seconds and round(self.minimize_seconds, 1),
            "hits": self.hits,
            "first_seconds": round(self.first_seconds, 2),
            "path": str(self.path),
            "origin": "fuzzer",
            "seed": self.recipe and self.recipe.seed,
            "features": sorted(self.features or ()),
        }

    def entry(self, runner: Runner, campaign: str, seed: int) -> Entry:
        blank = Entry(self.id, "", self.signature, "", self.group, "fuzzer")
        return replace(
            described(blank, runner, self.judgement),
            minimized=self.minimized,
            seed=seed,
            recipe=self.recipe.to_json() if self.recipe else None,
            triggers=sorted(map(sorted, filter(None, {self.features, *self.triggers}))),
            aliases=sorted(self.aliases - {self.signature}),
            known_as=self.known_as,
            sightings={campaign: self.hits},
            first_seconds=round(self.first_seconds, 2),
        )

    def files(self, runner: Runner) -> dict[str, str]:
        history = {"history.json": json.dumps(self.history, indent=0)} if self.history else {}
        return {"original.py": self.original, **history, **files_of(runner, self.judgement)}


def key(signature: str, verdict: Verdict, bundled: Entry | None) -> str:
    """What makes failures one finding: their signature, or the bundled bug that lists it."""
    return f"{verdict.value}, known as {bundled.id}" if bundled else signature
