"""Turns recipes into programs. Every program that a campaign or a reduction runs is made here.

Tensor graphs are grown by running them, so this asks a process that has the target's torch.
"""

from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import generators
from fuzz.runner import Runner
from generators import Program, Recipe, requests
from generators.families.graphs.statements import NEED_TORCH
from generators.rewrites import Leads
from oracles.case import Case
from oracles.worker.process import Call

_ANSWER = Call(Path(generators.__file__).parent, requests.__name__, requests.answer.__name__)
_REWRITE = replace(_ANSWER, module="generators.rewrites.growth")


class CannotRewrite(Exception):
    """Eager mode does not run a case cleanly. The message says why."""

    def __init__(self, case: Case, why: str) -> None:
        super().__init__(why)
        self.case = case


def generate(runner: Runner, recipe: Recipe) -> Program:
    """The recipe's program for the runner's target."""
    return _ask(runner, recipe, None)[1]


def without(runner: Runner, recipe: Recipe, names: Iterable[str]) -> tuple[Recipe, Program]:
    """The recipe and its program with these features muted, and no others in their place."""
    return _ask(runner, recipe, sorted(names))


def rewritten(
    runner: Runner, case: Case, key: str, leads: Leads, donor: Case | None, only: Iterable[str] = ()
) -> tuple[Case, tuple[str, ...]]:
    """The case after a few rewrites, and their names. It stays as it is if none holds."""
    if case.hints.ranks:
        raise CannotRewrite(case, "it runs on several ranks")
    request = {"source": case.source, "path": case.path and str(case.path), "key": key}
    more = {"leads": asdict(leads), "donor": donor and donor.source, "only": list(only)}
    reply = runner.rehearse(_REWRITE, request | more)
    if reply is None:  # eager torch died or hung on a candidate
        return case, ()
    if "error" in reply:
        raise CannotRewrite(case, reply["error"])
    return Case.parse(reply["source"], case.path), tuple(reply["rewrites"])


def _ask(runner: Runner, recipe: Recipe, names: list[str] | None) -> tuple[Recipe, Program]:
    reply: dict[str, Any] | None = runner.call(
        _ANSWER, {"recipe": recipe.to_json(), "without": names}
    )
    if reply is None:  # eager torch died or hung on a proposed line: do without the tensor graphs
        plainer = replace(recipe, muted=recipe.muted | NEED_TORCH)
        reply = requests.answer({"recipe": plainer.to_json(), "without": names})
    return Recipe.from_json(reply["recipe"]), Program.from_json(reply["program"])
