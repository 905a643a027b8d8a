"""The whole reduction of one failure, and the check that its result still is that failure."""

import ast
import json
from dataclasses import dataclass, replace

from fuzz.reduce.problem import OutOfTime, Problem
from fuzz.reduce.program import drop_steps, mute_features
from fuzz.reduce.source import shrink_source
from fuzz.reduce.text import Splice, Text
from fuzz.runner import Runner
from fuzz.search.programs import generate
from fuzz.triage.confirm import examine
from fuzz.triage.judgement import Judgement, same_failure
from generators import Recipe
from oracles.case import Case, Hints


@dataclass(frozen=True)
class Reduction:
    """A smaller case, and whether the passes ran to their end."""

    judgement: Judgement
    finished: bool
    recipe: Recipe | None
    """With every needless feature muted, if the case was generated and it got that far."""


def reduce(problem: Problem, recipe: Recipe | None) -> Reduction:
    """Shrink a failure. The result has failed again in a fresh process, or else is the original."""
    original, finished, muted = problem.best, False, None
    try:
        if recipe is not None and problem.first([(True, generate(problem.runner, recipe).source)]):
            muted = mute_features(problem, recipe)
            drop_steps(problem, generate(problem.runner, muted))
        elif original.case.hints.blame:
            problem.first([(True, with_blame(original.case, "").source)])
        shrink_source(problem)
        finished = True
    except OutOfTime:
        pass
    result = _verified(
        problem.runner, original, with_blame(problem.best.case, original.case.hints.blame)
    )
    if result is None or _grew(original.case, result.case):
        return Reduction(original, finished and result is not None, muted)
    return Reduction(result, finished, muted)


def _grew(before: Case, after: Case) -> bool:
    """A longer line is no growth: the edits that suit a case to a GPU make one."""
    return after.lines > before.lines and len(after.source) > len(before.source)


def _verified(runner: Runner, original: Judgement, case: Case) -> Judgement | None:
    outcome = runner.run(case, fresh=True)
    if not same_failure(original.case, original.outcome, case, outcome):
        return None
    result = examine(runner, case, outcome)
    return None if original.is_regression and not result.is_regression else result


def with_blame(case: Case, blame: str) -> Case:
    """The case with this as the `blame` of its `FUZZ`, or with none if it is empty."""
    if case.hints.blame == blame:
        return case
    text = Text(case.source)
    given, defaults = vars(replace(case.hints, blame=blame)), vars(Hints())
    hints = {key: value for key, value in given.items() if value != defaults[key]}
    listed = ", ".join(f'"{k}": {json.dumps(v) if k == "blame" else v}' for k, v in hints.items())
    line = f"FUZZ = {{{listed}}}\n" if hints else ""
    for node in text.tree.body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "FUZZ":
            return Case.parse(text.edited([Splice(*text.lines(node, node), line)]), case.path)
    header = ast.Import, ast.ImportFrom, ast.Expr
    first = next(node for node in text.tree.body if not isinstance(node, header))
    start = text.lines(first, first)[0]
    before, after = text.edited([Splice(start, start, "\0")]).split("\0")
    return Case.parse(f"{before.rstrip()}\n\n{line}\n\n{after}".lstrip(), case.path)
