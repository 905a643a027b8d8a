"""The generators as a Hypothesis strategy."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from generators.program import Program
from generators.recipe import FAMILIES, Recipe, generate

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy


def programs(focus: Iterable[str] = FAMILIES) -> "SearchStrategy[Program]":
    """Programs of the given families. They shrink by doing without one feature after another."""
    from hypothesis import strategies as st  # slow to import, and most commands do not need it

    base = Recipe(0, focus=tuple(focus))

    @st.composite
    def program(draw: st.DrawFn) -> Program:
        recipe = replace(base, seed=draw(st.integers(0, 2**63)))
        features = sorted(generate(recipe).feature_names)
        muted = frozenset(name for name in features if not draw(st.integers(0, 31)))
        return generate(replace(recipe, muted=muted))

    return program()
