"""Takes features out of a recipe and lets no others in."""

from collections.abc import Iterable
from dataclasses import replace

from generators.choices import skip_name
from generators.program import Program
from generators.recipe import Recipe, generate


def without(recipe: Recipe, names: Iterable[str]) -> tuple[Recipe, Program]:
    """The recipe and its program with these names muted.

    Without a feature, a choice that did not suit the program may suit it, and take the place of
    the choice that came after. Such newcomers are skipped, so that what the failure needs stays.
    """
    allowed = generate(recipe).feature_names
    recipe = replace(recipe, muted=recipe.muted.union(names))
    while True:
        program = generate(recipe)
        newcomer = next((name for _, name in program.features if name not in allowed), None)
        if newcomer is None:
            return recipe, program
        recipe = replace(recipe, muted=recipe.muted | {skip_name(newcomer)})
