"""Synthesizes programs for `torch.compile`. Importing this imports no torch; generating may."""

from generators.program import Program
from generators.recipe import FAMILIES, Recipe, generate
from generators.strategy import programs

__all__ = ["FAMILIES", "Program", "Recipe", "generate", "programs"]
