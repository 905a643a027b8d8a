"""Finds the built-in fix that cures a failure, and what is left once the known bugs are gone."""

import bisect
import functools
from collections.abc import Collection
from dataclasses import replace

from fuzz.runner import Runner
from fuzz.values.judgement import Judgement, same_failure, still_shows
from oracles.case import Case
from oracles.verdict import Outcome, Verdict


def helps(case: Case, failure: Outcome, fixed: Outcome) -> bool:
    """Whether a run with more fixes lacks the failure, or some of its wrong results."""
    if not fixed.verdict.differs:
        return fixed.verdict is Verdict.PASS
    if failure.verdict is not Verdict.WRONG:
        return not same_failure(case, failure, case, fixed) and fixed.verdict is not Verdict.TIMEOUT
    if fixed.verdict is not Verdict.WRONG:
        return fixed.verdict is Verdict.GRAPH_BREAK  # a fix that declines, under `fullgraph`
    remaining = {(found.path, found.kind) for found in fixed.differences}
    return any((found.path, found.kind) not in remaining for found in failure.differences)


def with_fixes_tried(
    runner: Runner, failure: Judgement, proven: Collection[str] = ()
) -> tuple[Judgement, Judgement | None]:
    """The failure with the fix that helps, and the other failure that then remains, if any.

    One of the `proven` fixes needs no run of its own, if it is the only one that acts.
    """
    case, outcome, every = failure.case, failure.outcome, runner.build.fixes
    is_new = failure.is_introduced and not failure.fails_unpatched
    if is_new or failure.fixed_by or set(every) <= set(failure.fixes):
        return failure, None
    is_reference = failure.reference and runner.reference_is_target_with_fixes
    fixed = (is_reference and failure.reference) or runner.with_fixes(every).run(case)
    acted = [name for name in fixed.acted if name not in failure.fixes]
    if not helps(case, outcome, fixed):
        return replace(failure, fixes=every) if still_shows(case, outcome, fixed) else failure, None
    is_proven = len(acted) == 1 and acted[0] in proven
    if not (needed := acted if is_proven else _fewest_that_help(runner, failure, acted)):
        return failure, None
    credited = replace(failure, fixed_by=needed[-1], fixes=(*failure.fixes, *needed[:-1]))
    return credited, Judgement(case, fixed, fixes=every) if fixed.verdict.differs else None


def next_known_bug(runner: Runner, cured: Judgement, known: Collection[str]) -> Judgement | None:
    """How the case fails with its fix and the known ones on, if yet other fixes acted in it."""
    fixes = tuple({*known, *cured.fixes, *filter(None, [cured.fixed_by])})
    if cured.reference is None or set(cured.reference.acted) <= set(fixes):
        return None
    outcome = runner.with_fixes(fixes).run(cured.case)
    return (
        replace(cured, outcome=outcome, fixes=fixes, fixed_by=None)
        if outcome.verdict.fails
        else None
    )


def _fewest_that_help(runner: Runner, failure: Judgement, acted: list[str]) -> list[str]:
    """The shortest start of the fixes, those that said they acted first. Its last one is needed."""
    names = [*dict.fromkeys([*acted, *runner.build.fixes])]

    @functools.cache
    def enough(count: int) -> bool:
        fixed = runner.with_fixes((*failure.fixes, *names[:count])).run(failure.case)
        return helps(failure.case, failure.outcome, fixed)

    count = bisect.bisect_left(range(len(acted) + 1), True, lo=bool(acted), key=enough)
    if count <= len(acted):  # none, if the failure comes and goes by itself
        return names[:count]
    count = bisect.bisect_left(range(len(names) + 1), True, lo=count, key=enough)
    last = names[count - 1 : count]
    alone = last and runner.with_fixes((*failure.fixes, *last)).run(failure.case)
    # A fix that is broken on this torch would turn any crash into another.
    return last if alone and alone.verdict is Verdict.PASS else []
