"""Learns which statements reach something new in the compiler, and proposes more like them.

A statement is kept as its sketch: the names of its features. A program that favours a sketch has a
statement of the same kind with all else drawn afresh, so a mutation drops some of the names, and a
splice favours two sketches. Names outlast changes to the generators, which seeds do not.
"""

import collections
import random
from collections.abc import Iterable

from generators import Program
from generators.features import STATEMENTS

Sketch = frozenset[str]

_BLIND = 0.25
"""The share of programs that stay as they were drawn."""
_SPLICED = 0.5
_FOREIGN = 0.15
"""The share of sketches that come from any family, and not from one that the program has."""
_DROPPED = 0.15
_RIVALS = 12
"""How many sketches compete for each place."""


class Feedback:
    """Not thread-safe."""

    def __init__(self, seed: int, stored: Iterable[Iterable[str]] = ()) -> None:
        self.kept: list[Sketch] = []
        """The sketches that have paid in this campaign."""
        self._random = random.Random(seed)
        self._pool: dict[str, list[Sketch]] = {}
        self._pooled: set[str] = set()
        self._tried: collections.Counter[str] = collections.Counter()
        self._paid: collections.Counter[str] = collections.Counter()
        for sketch in stored:
            self._add(frozenset(sketch))

    def scout(self, program: Program) -> None:
        """Keep the way to each feature that is not in the pool yet. The program need not run."""
        for sketch in program.sketches:
            if not sketch <= self._pooled:
                self._add(sketch)

    def propose(self, drawn: Program) -> frozenset[str]:
        """The features to favour in a program, of its own families so that their mix holds."""
        chance = self._random.random
        own = [family for family in map(_family, drawn.sketches) if family in self._pool]
        if not own or chance() < _BLIND:
            return frozenset()
        favoured: set[str] = set()
        for _ in range(1 + (chance() < _SPLICED)):
            family = self._random.choice(list(self._pool) if chance() < _FOREIGN else own)
            best = max(self._random.choices(self._pool[family], k=_RIVALS), key=self._promise)
            favoured.update(n for n in sorted(best) if n in STATEMENTS or chance() > _DROPPED)
        return frozenset(favoured)

    def note_tried(self, features: Iterable[str]) -> None:
        """Count those that were favoured in vain too, or they would be proposed for ever."""
        self._tried.update(features)

    def note_paid(self, program: Program) -> None:
        """The program reached something new, most likely by its least usual statement."""
        if sketch := max(program.sketches, key=self._promise, default=None):
            self._paid.update(sketch)
            self.kept.append(sketch)
            self._add(sketch)

    def _promise(self, sketch: Sketch) -> float:
        """High for features that have seldom run, and for those that have often paid."""
        return sum((1 + self._paid[name]) / (1 + self._tried[name]) ** 2 for name in sorted(sketch))

    def _add(self, sketch: Sketch) -> None:
        self._pool.setdefault(_family(sketch), []).append(sketch)
        self._pooled |= sketch


def _family(sketch: Sketch) -> str:
    """That of its statement, or none for a program's frame."""
    return min((STATEMENTS[name].family for name in sketch if name in STATEMENTS), default="")
