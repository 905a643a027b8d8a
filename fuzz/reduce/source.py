"""Runs the passes over source until none makes the case smaller."""

import builtins
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from fuzz.reduce import passes, portable
from fuzz.reduce.problem import Problem
from fuzz.reduce.text import Splice, Text, tidied
from fuzz.runner import Runner
from fuzz.values.judgement import Judgement
from oracles.case import Case
from oracles.target import Device
from oracles.verdict import Stage, Verdict

_DEFAULT_DEVICE = re.compile(r"set_default_device|with torch\.device")


def shrink_source(problem: Problem) -> None:
    """Shrink the problem's best case, which may be any Python file."""
    problem.keeps_kind = True
    take_earliest_stage(problem)
    before = None
    while before != problem.best.case.source:
        before = problem.best.case.source
        for edit_pass in itertools.chain(*passes.TIERS):
            if not _unsafe(problem, edit_pass):
                _exhaust(problem, edit_pass)
    _drop_name_numbers(problem)
    if problem.runner.build.device is Device.EMULATED:
        _suit_a_gpu(problem)


def _suit_a_gpu(problem: Problem) -> None:
    """Make the case ask a GPU for what the emulated device did, even if that lengthens it."""
    if problem.best.outcome.stage is not Stage.DYNAMO:
        _exhaust(problem, portable.keep_scalars_on_cpu)
    _fill(problem, portable.fill_with_numbers, portable.fill_with_sure_numbers)


def suited_to_a_gpu(runner: Runner, failure: Judgement) -> Judgement:
    """The edits of `portable` for an unreduced failure, since it may never be minimized."""
    if runner.build.device is not Device.EMULATED or failure.outcome.stage is Stage.DYNAMO:
        return failure
    problem = Problem(runner, failure)
    problem.keeps_kind = True
    _fill(problem, portable.fill_with_sure_numbers)
    best = problem.best
    if _DEFAULT_DEVICE.search(best.case.source):
        return best
    text = Text(best.case.source)  # this edit needs no run: `device` is the default device here
    source = text.edited(itertools.chain(*portable.keep_scalars_on_cpu(text)))
    return replace(best, case=Case.parse(source, best.case.path))


def _fill(problem: Problem, *ways: passes.Pass) -> None:
    """Put a returned number into a tensor, if the failure may lie in how Inductor computes it."""
    outcome, text = problem.best.outcome, Text(problem.best.case.source)
    of_one_number = outcome.kind == "values" and " at [" not in outcome.message
    if outcome.stage is Stage.INDUCTOR and (of_one_number or outcome.verdict is Verdict.CRASH):
        problem.first((0, text.edited(edit)) for way in ways for edit in way(text))


def _unsafe(problem: Problem, edit_pass: passes.Pass) -> bool:
    """Only the emulator notices a kernel that reads past the end of a tensor that shrank."""
    resizes = edit_pass in (passes.simplify_tensors, passes.shrink_numbers)
    silent = problem.best.outcome.verdict is Verdict.WRONG and problem.best.case.has_kernel
    return resizes and silent and problem.runner.build.device is Device.CUDA


def _exhaust(problem: Problem, edit_pass: passes.Pass) -> None:
    """Make every edit of one pass that keeps the failure."""
    text = Text(problem.best.case.source)
    edits = list(edit_pass(text))
    groups = problem.promising(_candidates(text, enumerate(edits)))
    problem.first(_candidates(text, ((0, _joined(edits[n] for n in group)) for group in groups)))
    position: int | None = 0
    while position is not None:
        text = Text(problem.best.case.source)
        remaining = itertools.islice(enumerate(edit_pass(text)), position, None)
        position = problem.first(_candidates(text, remaining))


def _joined(edits: Iterable[list[Splice]]) -> list[Splice]:
    """One edit of many, without those that touch what an earlier one changes."""
    splices: list[Splice] = []
    for edit in edits:
        if all(new.end <= old.start or old.end <= new.start for new in edit for old in splices):
            splices += edit
    return splices


def _candidates(text: Text, edits: Iterable[tuple[int, list[Splice]]]) -> Iterator[tuple[int, str]]:
    """The edited sources, without those that cannot be an improvement."""
    unbound = text.unbound()
    for position, edit in edits:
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


def take_earliest_stage(problem: Problem) -> None:
    """Candidates are compiled only as far as the failure's stage, so the case must say so."""
    stage, source = problem.best.outcome.stage, problem.best.case.source
    if stage and stage is not Stage.BACKEND:
        backend = f'backend="{stage.backend}"'
        problem.first([(0, re.sub(r"""backend=["'](?!eager["'])[\w.:-]+["']""", backend, source))])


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
