"""Runs the passes over source until none makes the case smaller."""

import builtins
import itertools
import re
from collections.abc import Iterator

from fuzz.minimizer import passes
from fuzz.minimizer.problem import Problem
from fuzz.minimizer.text import Text, tidied
from oracles.target import Device
from oracles.verdict import Verdict


def shrink_source(problem: Problem) -> None:
    """Shrink the problem's best case, which may be any Python file."""
    problem.keeps_kind = True
    _take_earliest_stage(problem)
    before = None
    while before != problem.best.case.source:
        before = problem.best.case.source
        for edit_pass in itertools.chain(*passes.TIERS):
            if not _unsafe(problem, edit_pass):
                position: int | None = 0
                while position is not None:
                    position = problem.first(_candidates(problem, edit_pass, position))
    _drop_name_numbers(problem)


def _unsafe(problem: Problem, edit_pass: passes.Pass) -> bool:
    """Only the emulator notices a kernel that reads past the end of a tensor that shrank."""
    resizes = edit_pass in (passes.simplify_tensors, passes.shrink_numbers)
    silent = problem.best.outcome.verdict is Verdict.WRONG and problem.best.case.has_kernel
    return resizes and silent and problem.lab.build.device is Device.CUDA


def _candidates(problem: Problem, edit_pass: passes.Pass, start: int) -> Iterator[tuple[int, str]]:
    """The pass's edits from the one at `start`, without those that cannot be an improvement."""
    text = Text(problem.best.case.source)
    unbound = text.unbound()
    for position, edit in itertools.islice(enumerate(edit_pass(text)), start, None):
        try:
            source = tidied(text.edited(edit))
        except (SyntaxError, ValueError):
            continue
        if _size(source) < _size(text.source) and Text(source).unbound() <= unbound:
            yield position, source


def _size(source: str) -> tuple[int, int]:
    """Fewer lines beat fewer characters, and a case must gain one or the other."""
    lines = [line for line in source.splitlines() if line.strip()]
    return len(lines), sum(len(line.strip()) for line in lines)


def _take_earliest_stage(problem: Problem) -> None:
    stage, source = problem.best.outcome.stage, problem.best.case.source
    if stage is not None:
        backend = f'backend="{stage.backend}"'
        problem.first([(0, re.sub(r"""backend=["'](inductor|aot_eager)["']""", backend, source))])


def _drop_name_numbers(problem: Problem) -> None:
    """Call `scale3` just `scale`, if it is the only one left."""
    source = problem.best.case.source
    words = set(re.findall(r"(?<![\w.])[^\W\d]\w*", source))
    stems = [word.rstrip("0123456789") for word in words]
    for name in Text(source).bound():
        stem = name.rstrip("0123456789")
        if stem != name and stems.count(stem) == 1 and not hasattr(builtins, stem):
            source = re.sub(rf"(?<![\w.]){re.escape(name)}\b", stem, source)
    problem.first([(0, source)])
