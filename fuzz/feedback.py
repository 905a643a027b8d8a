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
from generators.recipe import OPENINGS

Sketch = frozenset[str]

_MOST_VARIED = 0.75
"""The share of programs that are varied in the long run. The rest stay as they were drawn."""
_HALF_WAY = 500
"""After so many programs, half that share is. Until then the generators' own weights do better."""
_SPLICED = 0.6
_DROPPED = 0.15
_RIVALS = 24
"""How many sketches compete for each place."""
_BUG_PAYS = 4
"""How many discoveries of new coverage a bug is worth."""


class Feedback:
    """Not thread-safe."""

    def __init__(self, seed: int, stored: Iterable[Iterable[str]] = ()) -> None:
        self.kept: list[Sketch] = []
        """The sketches that have paid in this campaign."""
        self._programs = 0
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
        """Features that put other statements in place of some of a program's, at a like cost."""
        chance = self._random.random
        places = [place for place in map(_place, drawn.sketches) if place in self._pool]
        self._programs += 1
        if not places or chance() > _MOST_VARIED * self._programs / (self._programs + _HALF_WAY):
            return frozenset()
        favoured: set[str] = set()
        for place in self._random.sample(places, min(len(places), 1 + (chance() < _SPLICED))):
            best = max(self._random.choices(self._pool[place], k=_RIVALS), key=self._promise)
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

    def note_bug(self, trigger: Sketch) -> None:
        """Bugs have neighbours, so keep each sketch that lacks just one feature of its trigger."""
        self._paid.update(dict.fromkeys(trigger, _BUG_PAYS))
        for name in sorted(trigger - STATEMENTS.keys()):
            self._add(trigger - {name})

    def _promise(self, sketch: Sketch) -> float:
        """High for features that have seldom run, and for those that have often paid."""
        each = [(1 + self._paid[name]) / (1 + self._tried[name]) ** 2 for name in sorted(sketch)]
        return sum(each) / (len(each) + 3)  # every feature adds to the time of a compilation

    def _add(self, sketch: Sketch) -> None:
        if place := _place(sketch):
            self._pool.setdefault(place, []).append(sketch)
            self._pooled |= sketch


def _place(sketch: Sketch) -> str:
    """What its statement can stand in for: any of its family, unless a theme opens with it."""
    names = sorted(sketch & STATEMENTS.keys())
    return next((n if n in OPENINGS else STATEMENTS[n].family for n in names), "")
