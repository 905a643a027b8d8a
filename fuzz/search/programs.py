"""Turns recipes into programs. Every program that a campaign or a reduction runs is made here.

Tensor graphs are grown by running them, so this asks a process that has the target's torch.
"""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import generators
from fuzz.runner import Runner
from generators import Program, Recipe, requests
from generators.families.graphs import NEED_TORCH
from oracles.process import Call

_ANSWER = Call(Path(generators.__file__).parent, requests.__name__, requests.answer.__name__)


def generate(runner: Runner, recipe: Recipe) -> Program:
    """The recipe's program for the runner's target."""
    return _ask(runner, recipe, None)[1]


def without(runner: Runner, recipe: Recipe, names: Iterable[str]) -> tuple[Recipe, Program]:
    """The recipe and its program with these features muted, and no others in their place."""
    return _ask(runner, recipe, sorted(names))


def _ask(runner: Runner, recipe: Recipe, names: list[str] | None) -> tuple[Recipe, Program]:
    reply: dict[str, Any] | None = runner.call(
        _ANSWER, {"recipe": recipe.to_json(), "without": names}
    )
    if reply is None:  # eager torch died or hung on a proposed line: do without the tensor graphs
        plainer = replace(recipe, muted=recipe.muted | NEED_TORCH)
        reply = requests.answer({"recipe": plainer.to_json(), "without": names})
    return Recipe.from_json(reply["recipe"]), Program.from_json(reply["program"])
