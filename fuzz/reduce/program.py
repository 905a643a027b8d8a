"""Passes over a generated program: do without features, and then without steps."""

from collections.abc import Callable, Iterable, Iterator

from fuzz.reduce.problem import Problem
from fuzz.runner import Runner
from fuzz.search.programs import generate, without
from generators import Program, Recipe
from generators.neighbours import keeping, neighbours
from generators.recipe import statement_name
from generators.render import output_at

_SHORTEST_RUN = 3


def mute_features(
    problem: Problem, recipe: Recipe, guesses: Iterable[frozenset[str]] = ()
) -> Recipe:
    """Mute every feature that the failure does not need.

    Each guess is a set of features that another failure needed. If this one fails with just those,
    one compile settles it.
    """
    program = generate(problem.runner, recipe)
    everything = program.feature_names
    fitting = [guess for guess in guesses if guess <= everything]
    guessed = problem.first(_muting(problem, recipe, everything - guess) for guess in fitting)
    if guessed is None:
        related, part = leading_to(problem.runner, recipe, problem.best.outcome.where)
        guessed = problem.first([(related, part.source)])
    recipe = _mute_each(problem, guessed or recipe, _statement_names)
    if generate(problem.runner, recipe).feature_names in fitting:
        return recipe
    return _mute_each(problem, recipe, lambda smaller: [name for _, name in smaller.features])


def leading_to(runner: Runner, recipe: Recipe, path: str) -> tuple[Recipe, Program]:
    """The program without the statements that the output at this path does not depend on."""
    program = generate(runner, recipe)
    unrelated = _statements(program) - _suspects(program, path)
    return without(runner, recipe, map(statement_name, unrelated))


def _mute_each(problem: Problem, recipe: Recipe, names: Callable[[Program], list[str]]) -> Recipe:
    """Try each name once."""
    groups = problem.promising(
        (name, _muting(problem, recipe, {name})[1])
        for name in names(generate(problem.runner, recipe))
    )
    recipe = problem.first(_muting(problem, recipe, group) for group in groups) or recipe
    recipe = _mute_runs(problem, recipe, names)
    needed: set[str] = set()
    while untried := [
        n for n in dict.fromkeys(names(generate(problem.runner, recipe))) if n not in needed
    ]:
        smaller = problem.first(_muting(problem, recipe, {name}) for name in untried)
        if smaller is None:
            break
        (gone,) = (smaller.muted - recipe.muted).intersection(untried)
        needed.update(untried[: untried.index(gone)])
        recipe = smaller
    return recipe


def _mute_runs(problem: Problem, recipe: Recipe, names: Callable[[Program], list[str]]) -> Recipe:
    """Try halves of a long list of names, then quarters and so on: a failure needs only a few."""

    def remaining() -> list[str]:
        return list(dict.fromkeys(names(generate(problem.runner, recipe))))

    size = len(remaining())
    while (size := min(size, len(listed := remaining())) // 2) >= _SHORTEST_RUN:
        for start in range(0, len(listed), size):
            if run := set(listed[start : start + size]).intersection(remaining()):
                recipe = problem.first([_muting(problem, recipe, run)]) or recipe
    return recipe


def drop_steps(problem: Problem, program: Program) -> Program:
    """Move to smaller neighbours until none fails."""
    while smaller := problem.first((p, p.source) for p in _smaller(program)):
        program = smaller
    return program


def _smaller(program: Program) -> Iterator[Program]:
    return (other for other in neighbours(program) if len(other.source) < len(program.source))


def _muting(problem: Problem, recipe: Recipe, names: Iterable[str]) -> tuple[Recipe, str]:
    muted, program = without(problem.runner, recipe, names)
    return muted, program.source


def _statements(program: Program) -> set[int]:
    return {statement for statement, _ in program.features} - {0}


def _statement_names(program: Program) -> list[str]:
    numbers = sorted(_statements(program), reverse=True)
    return [statement_name(number) for number in numbers] if len(numbers) > 1 else []


def last_features(program: Program, path: str) -> tuple[str, ...]:
    """The options, and the features of the last statement that leads to this output.

    The earlier statements just supply its operands.
    """
    last = max(_suspects(program, path), default=0)
    return tuple(sorted({name for statement, name in program.features if statement in (0, last)}))


def _suspects(program: Program, path: str) -> set[int]:
    """The statements that the first differing output depends on."""
    output = output_at(program, path) if path.startswith(("result", "global")) else None
    steps = program.steps if output is None else keeping(program, [output]).steps
    return {step.statement for step in steps if step.defines or step.writes}
