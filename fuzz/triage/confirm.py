"""From an outcome to a judgement: the reference's verdict, the fix, the stage, a fresh process."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from fuzz.runner import Runner
from fuzz.triage.fixing import with_fixes_tried
from fuzz.triage.known import recognized
from fuzz.values.judgement import Judgement, same_failure, still_shows
from fuzz.values.severity import Severity
from oracles.case import Case, Hints, InvalidCase, Module
from oracles.run import Probes
from oracles.target import Device
from oracles.verdict import Outcome, Stage, Verdict

_FLAKY_TRIES = 5
_MORE_PASSES = 3
_EARLIER_CASES = 6
"""So many of the cases that came before a flaky regression are run before it on the reference."""


def with_earliest_stage(runner: Runner, failure: Judgement) -> Judgement:
    """The failure as the first stage that has it shows it."""
    stages, case, outcome = list(Stage), failure.case, failure.outcome
    backends = {outcome.backend: outcome.verdict.value} if outcome.backend else {}
    if failure.against_stock_backends and failure.is_regression:  # they have all been tried
        return replace(failure, backends=backends)
    for stage in stages[: stages.index(outcome.stage or Stage.DYNAMO)]:
        earlier = runner.with_fixes(failure.fixes).run(case, stage)
        backends[stage.export_step if case.is_exported else stage.backend] = earlier.verdict.value
        if still_shows(case, outcome, earlier):
            return replace(failure, outcome=earlier, backends=backends)
    return replace(failure, backends=backends)


def compared(runner: Runner, judgement: Judgement) -> Judgement:
    """The target's outcome beside the reference's."""
    runner, case, outcome = runner.with_fixes(judgement.fixes), judgement.case, judgement.outcome
    reference, other_build = runner.reference(case, outcome), runner.reference_is_another_build
    for _ in range(_MORE_PASSES * (other_build and _may_be_a_race(runner, outcome))):
        if reference and reference.verdict is Verdict.PASS:
            reference = runner.reference(case, outcome)
    judgement = replace(judgement, reference=reference, against_other_build=other_build)
    stock = runner.setup.target.has_own_backend and runner.setup.against == "stock"
    judgement = replace(judgement, against_stock_backends=stock)
    if other_build and judgement.is_regression and reference and reference.acted:
        unpatched = runner.run_reference(case, fixes=())
        judgement = replace(judgement, fails_unpatched=unpatched.verdict is not Verdict.PASS)
    return judgement


def _may_be_a_race(runner: Runner, outcome: Outcome) -> bool:
    """The reference may then have the same bug, and pass by chance."""
    in_kernels = outcome.verdict is Verdict.WRONG and outcome.stage is Stage.INDUCTOR
    return in_kernels and runner.build.device is Device.CUDA


def examine(runner: Runner, judgement: Judgement) -> Judgement:
    """Add the reference's verdict, and to a failure its fix, its stage and its bundled bug."""
    judgement = compared(runner, judgement)
    if not judgement.outcome.verdict.differs:
        return judgement
    judgement, _ = with_fixes_tried(runner, judgement)
    return recognized(runner, with_earliest_stage(runner, judgement))


def confirmed(runner: Runner, failure: Judgement, earlier: Sequence[str] = ()) -> Judgement:
    """The failure as fresh processes have it: without the fixes, only with them, or now and then.

    `earlier` are the sources that its worker had run before it.
    """
    case, outcome = failure.case, failure.outcome

    def afresh(fixes: Sequence[str]) -> Outcome:
        probes = Probes(aim=bool(runner.aim) and failure.is_introduced)
        return runner.with_fixes(fixes).run(case, outcome.stage, probes=probes, fresh=True)

    def is_same(again: Outcome) -> bool:
        return same_failure(case, outcome, case, again)

    plain = afresh(())
    changed = tuple(p for p in runner.aim.points if p in plain.aimed) if runner.aim else ()
    failure = replace(failure, behind=(), faulty_fixes=(), changed_lines=changed)
    if still_shows(case, outcome, plain) or (is_same(plain) and not failure.fixes):
        return _tried_by_default(runner, failure)
    fixed = afresh(failure.fixes) if failure.fixes else plain
    if is_same(fixed) and fixed.acted and plain.verdict is Verdict.PASS:
        return recognized(runner, replace(failure, faulty_fixes=fixed.acted, fixed_by=None))
    if is_same(fixed) and (fixed.acted or is_same(plain)):
        return _tried_by_default(runner, replace(failure, behind=fixed.acted))
    failures = is_same(fixed) + sum(is_same(afresh(failure.fixes)) for _ in range(_FLAKY_TRIES - 1))
    flaky = replace(failure, failure_rate=failures / _FLAKY_TRIES, fixed_by=None, bundled=None)
    return _tried_on_the_reference(runner, flaky, earlier) if flaky.is_introduced else flaky


def _tried_by_default(runner: Runner, failure: Judgement) -> Judgement:
    """A failure under `eager` or `aot_eager` is `high` only if Inductor has it too."""
    default, outcome = Stage.INDUCTOR.backend, failure.outcome
    is_earlier = outcome.backend in (Stage.DYNAMO.backend, Stage.AOT.backend)
    is_settled = failure.bundled or failure.is_introduced or default in failure.backends
    if is_settled or not is_earlier or failure.severity != Severity.HIGH:
        return failure
    again = runner.with_fixes(failure.fixes).run_with_backend(failure.case, default)
    return replace(failure, backends={**failure.backends, default: again.verdict.value})


def _tried_on_the_reference(runner: Runner, flaky: Judgement, earlier: Sequence[str]) -> Judgement:
    """One pass says little of a flaky failure. The reference gets its past, and as many tries."""
    cases = [*map(Case.parse, earlier[-_EARLIER_CASES:]), *[flaky.case] * _FLAKY_TRIES]
    again = runner.run_reference_in_turn(cases)[-_FLAKY_TRIES:]
    failed = next((outcome for outcome in again if outcome.verdict.differs), None)
    return replace(flaky, reference=failed or flaky.reference)


def judge(runner: Runner, case: Case) -> Judgement:
    """Everything about one case."""
    outcome = runner.run(case, probes=Probes(aim=bool(runner.aim)))
    is_spared = case.is_script and not outcome.verdict.differs  # a model takes minutes to compile
    if case.judges_kernel or is_spared:  # no fix or stage of the compiler has a part in a kernel
        return Judgement(case, outcome)
    judgement = examine(runner, Judgement(case, outcome, fixes=runner.fixes))
    judgement = replace(judgement, outcome=replace(judgement.outcome, aimed=outcome.aimed))
    return confirmed(runner, judgement) if judgement.verdict.differs else judgement


def check_file(
    runner: Runner, path: Path | Module, arguments: Sequence[str] = (), calls: int | None = None
) -> Judgement:
    """The judgement on a file. One that is no case is `invalid`.

    A script gets the arguments, and is stopped after so many calls of what it compiles.
    """
    try:
        case = Case.read(path).run_with(list(arguments), calls).sent_by(runner.setup.route)
    except (InvalidCase, OSError) as error:
        cause = error.strerror if isinstance(error, OSError) else str(error)
        return Judgement(Case("", Hints(), False), Outcome(Verdict.INVALID, message=cause or ""))
    return judge(runner, case)
