"""Turns recipes into programs. Every program that a campaign or a reduction runs is made here."""

from collections.abc import Iterable

import generators
from fuzz.runner import Runner
from generators import Program, Recipe, muting


def generate(runner: Runner, recipe: Recipe) -> Program:
    """The recipe's program for the runner's target."""
    return generators.generate(recipe)


def without(runner: Runner, recipe: Recipe, names: Iterable[str]) -> tuple[Recipe, Program]:
    """The recipe and its program with these features muted, and no others in their place."""
    return muting.without(recipe, names)
