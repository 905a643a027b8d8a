"""Generation as a function from JSON to JSON, for a process that has the target's torch."""

from typing import Any

from generators.muting import without
from generators.recipe import Recipe, generate


def answer(request: dict[str, Any]) -> dict[str, Any]:
    """The program of a recipe. With `without`, also the recipe in which those names are muted."""
    recipe = Recipe.from_json(request["recipe"])
    if request["without"] is None:
        program = generate(recipe)
    else:
        recipe, program = without(recipe, request["without"])
    return {"recipe": recipe.to_json(), "program": program.to_json()}
