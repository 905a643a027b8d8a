"""Ranks the functions of torch by how likely each is to hold a bug."""

import collections
import math
from collections.abc import Sequence
from dataclasses import dataclass

from oracles.cause import Cause
from oracles.verdict import Outcome


@dataclass(frozen=True)
class Spectrum:
    """The lines of the compiler that runs executed, each as `FILE:FUNCTION:LINE`."""

    original: Sequence[str]
    """Of the failing case itself, in the order that they first ran."""
    failing: Sequence[Sequence[str]]
    passing: Sequence[Sequence[str]]
    cured: Sequence[str] = ()
    """Of the same case, under the switch that cures it."""
    earlier: Sequence[str] = ()
    """Of the same case, when it stops at the stage before the one that fails."""


def rank(spectrum: Spectrum, outcome: Outcome, cause: Cause) -> list[str]:
    failing = collections.Counter(p for run in [spectrum.original, *spectrum.failing] for p in run)
    passing = collections.Counter(
        p for run in [*spectrum.passing, spectrum.cured, spectrum.earlier] for p in run
    )
    scores: dict[str, float] = collections.defaultdict(float)
    for point in spectrum.original:
        function = point.rpartition(":")[0]
        score = failing[point] / math.sqrt(failing[point] + passing[point])
        scores[function] = max(scores[function], score)
    return list(dict.fromkeys([*outcome.frames[:2], *sorted(scores, key=lambda f: -scores[f])]))
