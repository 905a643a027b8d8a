"""Finds the one part of the compiler without which a failing case passes."""

from collections.abc import Sequence
from dataclasses import replace

from fuzz.runner import Runner
from fuzz.values.judgement import Judgement, same_failure
from oracles import switches
from oracles.cause import Cause
from oracles.run import Probes
from oracles.verdict import Outcome, Stage, Verdict

_NO_PROBES = Probes()


class Experiments:
    """Runs one failing case under switches and probes, each set of them once."""

    def __init__(self, runner: Runner, failure: Judgement) -> None:
        self.runner, self.failure = runner.with_fixes(failure.fixes), failure
        self._outcomes: dict[tuple[Stage | None, tuple[str, ...], Probes], Outcome] = {}

    def run(self, names: Sequence[str], probes: Probes = _NO_PROBES) -> Outcome:
        """The outcome with the compiler stopped after the stage that fails."""
        return self._run(self.failure.outcome.stage, names, probes)

    def _run(self, limit: Stage | None, names: Sequence[str], probes: Probes) -> Outcome:
        if (key := (limit, tuple(names), probes)) not in self._outcomes:
            self._outcomes[key] = self.runner.run(self.failure.case, *key)
        return self._outcomes[key]

    def persists(self, names: Sequence[str] = (), probes: Probes = _NO_PROBES) -> bool:
        """Whether the case fails as it did."""
        case = self.failure.case
        return same_failure(case, self.failure.outcome, case, self.run(names, probes))

    def passes(self, names: Sequence[str], probes: Probes = _NO_PROBES) -> bool:
        return self.run(names, probes).verdict is Verdict.PASS

    def works_round(self, names: Sequence[str] = (), probes: Probes = _NO_PROBES) -> bool:
        """Whether the case passes with the back end that it names, as its user would run it.

        A later stage can undo a cure: Inductor's cache hands a stale graph to a fresh compilation.
        """
        is_last = self.failure.outcome.stage in (Stage.INDUCTOR, Stage.BACKEND)
        return self.passes(names, probes) and (
            is_last or self._run(None, names, probes).verdict is Verdict.PASS
        )

    def first_cure(self, names: Sequence[str], *, promising: bool = False) -> str | None:
        """The first switch that cures the case by itself, found by halving.

        If the failure is known to need one of them, they are `promising`, which saves a run.
        """
        if len(names) <= 1:
            return names[0] if names and self.passes(names) else None
        if not promising and self.persists(names):
            return None
        first, second = names[: len(names) // 2], names[len(names) // 2 :]
        return self.first_cure(first) or self.first_cure(second, promising=self.persists(first))


def find_cause(runner: Runner, failure: Judgement) -> Cause:
    """The subsystem that a failure needs, and what cures it. It takes 2 to about 10 compiles."""
    return cause_from(Experiments(runner, failure))


def cause_from(experiments: Experiments) -> Cause:
    """`find_cause`, for a caller that goes on to use the outcomes of the same experiments."""
    failure = experiments.failure
    outcome = failure.outcome
    stage = outcome.stage or Stage.DYNAMO
    operators = {site.operator for site in outcome.sites} - {None}
    cause = Cause(outcome.raised_at, subsystem=outcome.part)
    if len(operators) == 1 and stage is not Stage.DYNAMO:
        cause = replace(cause, operator=operators.pop())
    if outcome.verdict is Verdict.TIMEOUT:  # each experiment might take as long
        return cause
    if outcome.needs_cache and failure.case.hints.route == "aoti":
        return replace(cause, operator=None, workaround="lay the inputs out as the examples were")
    if outcome.needs_cache and failure.case.hints.route == "warm-cache":
        return Cause(subsystem="the compile caches", workaround="start from an empty cache")
    if failure.case.is_exported and stage is not Stage.INDUCTOR:  # it has nothing to switch off
        return cause
    for suspects in _suspects(outcome, stage):
        if cure := experiments.first_cure(suspects):
            others = [name for name in suspects if name != cure]
            masks = cure.startswith(switches.LOWERING) and others and experiments.passes(others)
            advice = switches.advice(cure)
            return replace(
                cause,
                operator=switches.operator(cure) or cause.operator,
                subsystem=outcome.part if stage is Stage.BACKEND else switches.subsystem(cure),
                workaround=advice if advice and experiments.works_round([cure]) else None,
                cure=(cure,),
                ambiguous=bool(masks),
            )
    return cause


def is_cured(runner: Runner, failure: Judgement, cause: Cause) -> bool:
    """Whether another bug's cure makes this failure pass. It takes one compile at most."""
    applies = cause.cure and set(cause.cure) <= set(failure.outcome.steps)
    return bool(applies) and Experiments(runner, failure).passes(cause.cure)


def _suspects(outcome: Outcome, stage: Stage) -> list[list[str]]:
    """Groups of switches, in such an order that a later one may hide the bugs of an earlier one.

    Calling eager's kernel for an operator, for one, also keeps it out of a faulty fusion.
    """

    def steps(kind: str) -> list[str]:
        return [step for step in outcome.steps if step.startswith(kind)]

    stale = [switches.NO_REUSE] * (outcome.verdict is Verdict.WRONG)
    if stage is not Stage.INDUCTOR:
        last = [switches.STATIC_SHAPES, *stale]
        return [[*switches.settings(stage), *last]]
    settings = switches.settings(Stage.AOT) + switches.settings(stage)
    return [
        [
            *sorted(steps(switches.PASS), key=switches.is_general),
            *steps(switches.OPTION),
            *settings,
        ],
        steps(switches.LOWERING)[::-1],  # the first nodes of a graph mostly prepare its inputs
        steps(switches.DECOMPOSITION)[::-1],
        [switches.STATIC_SHAPES],
    ]
