"""Chooses which screened programs to compile: those with most that is new to the scheduler."""

import collections
from collections.abc import Collection
from dataclasses import dataclass

from generators import Recipe

_MOST_WAITING = 300
_FIXED_COST = 5
"""What any compile costs, counted in lowered operations."""


@dataclass(frozen=True)
class _Candidate:
    recipe: Recipe
    forms: Collection[str]
    operations: int


class Novelty:
    def __init__(self) -> None:
        self._waiting = collections.deque[_Candidate](maxlen=_MOST_WAITING)
        self._compiled: collections.Counter[str] = collections.Counter()

    def offer(self, recipe: Recipe, forms: Collection[str], operations: int) -> None:
        """A program that passed the graph screen, with the forms of its lowered graphs."""
        self._waiting.append(_Candidate(recipe, forms, operations))

    def take(self) -> Recipe | None:
        if not self._waiting:
            return None
        best = max(self._waiting, key=self._worth)
        self._waiting.remove(best)
        self._compiled.update(best.forms)
        return best.recipe

    def _worth(self, candidate: _Candidate) -> float:
        news = sum((1 + self._compiled[form]) ** -2 for form in candidate.forms)
        return float(news / (candidate.operations + _FIXED_COST))
