"""From an outcome to a judgement: the reference's verdict, the stage, the fix, a fresh process."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from fuzz.runner import Runner
from fuzz.triage.judgement import Judgement, same_failure
from oracles.case import Case, Hints, InvalidCase
from oracles.target import Device
from oracles.verdict import Outcome, Stage, Verdict

_FLAKY_TRIES = 5
_MORE_PASSES = 3


def earliest(runner: Runner, case: Case, outcome: Outcome) -> Outcome:
    """The failure as the first stage that has it shows it."""
    stages = list(Stage)
    for stage in stages[: stages.index(outcome.stage or Stage.DYNAMO)]:
        earlier = runner.run(case, stage)
        if same_failure(case, outcome, case, earlier) and _has_difference(earlier, outcome):
            return earlier
    return outcome


def _has_difference(earlier: Outcome, later: Outcome) -> bool:
    """Whether an earlier stage shows a wrong result's first difference, and not just any."""
    return not later.differences or any(
        (found.path, found.kind) == (later.where, later.kind)
        and found.beyond_default >= later.differences[0].beyond_default
        for found in earlier.differences
    )


def built_in_fix(
    runner: Runner, case: Case, outcome: Outcome, reference: Outcome | None
) -> str | None:
    """The fix under which the case passes, or no longer crashes and shows another bug instead."""

    def cured(fixed: Outcome) -> bool:
        behind = outcome.verdict is Verdict.CRASH and fixed.verdict.differs
        return fixed.verdict is Verdict.PASS or (
            behind and not same_failure(case, outcome, case, fixed)
        )

    lacking = runner.build.lacking
    if reference is None or not lacking:
        return None
    all_fixed = runner.reference_is_target_with_fixes
    if not cured(reference if all_fixed else runner.run(case, fixes=lacking)):
        return None
    return next((fix for fix in lacking if cured(runner.run(case, fixes=[fix]))), None)


def compared(runner: Runner, case: Case, outcome: Outcome) -> Judgement:
    """The target's outcome beside the reference's."""
    other_build = bool(runner.setup.other_python or runner.setup.target.patches)
    reference = runner.reference(case, outcome)
    for _ in range(_MORE_PASSES * _may_be_a_race(runner, outcome)):
        if reference and reference.verdict is Verdict.PASS:
            reference = runner.reference(case, outcome)
    return Judgement(case, outcome, reference, against_other_build=other_build)


def _may_be_a_race(runner: Runner, outcome: Outcome) -> bool:
    """The reference may then have the same bug, and pass by chance."""
    in_kernels = outcome.verdict is Verdict.WRONG and outcome.stage is Stage.INDUCTOR
    return in_kernels and runner.build.device is Device.CUDA


def examine(runner: Runner, case: Case, outcome: Outcome) -> Judgement:
    """Find a failure's stage, the reference's verdict and the fix."""
    judgement = compared(runner, case, outcome)
    return with_stage_and_fix(runner, judgement) if outcome.verdict.differs else judgement


def with_stage_and_fix(runner: Runner, failure: Judgement) -> Judgement:
    """Add the first stage that fails, and the built-in fix. It needs the reference's outcome."""
    case, outcome = failure.case, failure.outcome
    fixed_by = built_in_fix(runner, case, outcome, failure.reference)
    return replace(failure, outcome=earliest(runner, case, outcome), fixed_by=fixed_by)


def confirmed(runner: Runner, judgement: Judgement) -> Judgement:
    """The same judgement if a fresh process fails too, and else a flaky one with its rate."""

    def fails_again() -> bool:
        case, outcome = judgement.case, judgement.outcome
        again = runner.run(case, outcome.stage, fresh=True)
        return same_failure(case, outcome, case, again)

    if fails_again():
        return judgement
    failures = sum(fails_again() for _ in range(_FLAKY_TRIES - 1))
    return replace(judgement, failure_rate=failures / _FLAKY_TRIES)


def judge(runner: Runner, case: Case) -> Judgement:
    """Everything about one case."""
    judgement = examine(runner, case, runner.run(case))
    return confirmed(runner, judgement) if judgement.verdict.differs else judgement


def check_file(
    runner: Runner, path: Path, arguments: Sequence[str] = (), calls: int | None = None
) -> Judgement:
    """The judgement on a file. One that is no case is `invalid`.

    A script gets the arguments, and is stopped after so many calls of what it compiles.
    """
    try:
        case = Case.read(path).run_with(list(arguments), calls)
    except (InvalidCase, OSError) as error:
        cause = error.strerror if isinstance(error, OSError) else str(error)
        return Judgement(Case("", Hints(), False), Outcome(Verdict.INVALID, message=cause or ""))
    return judge(runner, case)
