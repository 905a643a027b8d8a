"""Synthesizes programs for `torch.compile`. Nothing here imports torch."""

from generators.model import Program
from generators.recipe import FAMILIES, Recipe, generate
from generators.strategy import programs

__all__ = ["FAMILIES", "Program", "Recipe", "generate", "programs"]
