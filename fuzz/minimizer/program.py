"""Passes over a generated program: do without features, and then without steps."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from fuzz.minimizer.problem import SUBTLE_KINDS, Problem
from generators import Program, Recipe, generate
from generators.features import STATEMENTS
from generators.kinship import essence
from generators.neighbours import keeping, neighbours
from generators.render import output_at
from oracles.verdict import Outcome


def mute_features(problem: Problem, recipe: Recipe, guesses: Iterable[frozenset[str]] = ()) -> Recipe:
    """Mute every feature that the failure does not need.

    Each guess is a set of features that another failure needed. If this one fails with just those,
    one compile settles it.
    """
    program = generate(recipe)
    everything = program.feature_names
    fitting = [guess for guess in guesses if guess <= everything]
    if guessed := problem.first(_muting(recipe, everything - guess) for guess in fitting):
        if generate(guessed).feature_names in fitting:
            return guessed
        recipe = guessed
    elif unrelated := everything - _features(program, _suspects(program, problem.best.outcome.where)):
        recipe = problem.first([_muting(recipe, unrelated)]) or recipe
    needed: set[str] = set()
    while untried := [name for name in _in_order(generate(recipe)) if name not in needed]:
        smaller = problem.first(_muting(recipe, {name}) for name in untried)
        if smaller is None:
            break
        (gone,) = smaller.muted - recipe.muted
        needed.update(untried[: untried.index(gone)])
        recipe = smaller
    return recipe


def drop_steps(problem: Problem, program: Program) -> Program:
    """Move to smaller neighbours until none fails."""
    while smaller := problem.first((p, p.source) for p in _smaller(program)):
        program = smaller
    return program


def _smaller(program: Program) -> Iterator[Program]:
    return (other for other in neighbours(program) if len(other.source) < len(program.source))


def _muting(recipe: Recipe, names: Iterable[str]) -> tuple[Recipe, str]:
    muted = replace(recipe, muted=recipe.muted.union(names))
    return muted, generate(muted).source


def _in_order(program: Program) -> list[str]:
    """Whole statements first: each takes its own features with it."""
    names = dict.fromkeys(name for _, name in program.features)
    return sorted(names, key=lambda name: name not in STATEMENTS)


def blame(program: Program, outcome: Outcome) -> str:
    """What a wrong result is put down to, once its program has no needless feature.

    Statements before the last only supply its operands. Almost any operation can show the loss of
    a zero's sign or of a copy, so those are put down to nothing more than that.
    """
    if outcome.kind in SUBTLE_KINDS:
        return outcome.kind.replace(" ", "-")
    last = max(_suspects(program, outcome.where))
    return " ".join(essence(_features(program, {0, last}))) or "any-program"


def _suspects(program: Program, path: str) -> set[int]:
    """The statements that the first differing output depends on."""
    output = output_at(program, path) if path.startswith(("result", "global")) else None
    steps = program.steps if output is None else keeping(program, [output]).steps
    return {0} | {step.statement for step in steps}


def _features(program: Program, statements: set[int]) -> set[str]:
    return {name for statement, name in program.features if statement in statements}
