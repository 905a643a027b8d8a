"""Eager against compiled: the verdict on one subject."""

import re
from dataclasses import replace

from oracles.difference import REUSED_MEMORY, ZEROS_FOR_NONE, Difference
from oracles.judge import intended, refusals, soundness, unsharded
from oracles.judge.baseline import Baseline
from oracles.judge.calls import with_results_cloned
from oracles.judge.chance import Chance
from oracles.judge.facts import UNREAD, Facts
from oracles.judge.subject import CompiledSide, Subject, call_of, is_gradient
from oracles.judge.unspecified import no_dropout_in_attention
from oracles.verdict import BROKEN_PROMISE, EAGER_DTENSOR, Outcome, Stage, Verdict

_MOST_DIFFERENCES = 20
_RESULTS = (
    r"result\[call [^]]*\]\['(returned|raised)'\]",
    r"result(?!.*<what it changed>)",
    r"global (?!FUZZ)",
)
"""Where a subject's results are: at the first of these starts of a path that holds any."""
_STATE = (
    r"global \w+|result\[call [^]]*\](\['(uses|module)'\](\['[\w.]+'\]|\.\w+)|\.<what it changed>)"
)
"""The start of a path into a variable or an attribute."""


def judge(subject: Subject, started: bool = False) -> Outcome:
    """Differences are rare, so only they pay for the further runs that could explain them away.

    A subject that has `started` already holds its later runs to an eager one.
    """
    if not started:
        subject.start_over()
    baseline = Baseline(subject)
    if baseline.eager.failure:
        return baseline.eager.failure
    trial, compiled = _Trial(baseline), baseline.compile()
    outcome = trial.refusal(compiled) if compiled.failure else trial.compare(compiled)
    stage = compiled.compilation.stage if outcome.verdict.differs else None
    return replace(outcome, stage=stage, random_numbers=trial.random_numbers)


def judge_roughly(subject: Subject) -> Outcome:
    """For a screen: with the allowance, and none of the compiles that could explain a failure."""
    baseline = Baseline(subject)
    if baseline.eager.failure:
        return baseline.eager.failure
    compiled = baseline.compile()
    if compiled.failure:
        return compiled.failure
    if not (found := baseline.differences(compiled)):
        return Outcome(Verdict.PASS)
    if baseline.allowance.is_random:
        return Outcome(Verdict.SKIPPED, message="it draws random numbers")
    first, differences = found[0], tuple(found[:_MOST_DIFFERENCES])
    return Outcome(Verdict.WRONG, first.kind, first.sentence(), first.path, differences=differences)


class _Trial:
    def __init__(self, baseline: Baseline) -> None:
        self._baseline, self._subject = baseline, baseline.subject
        self.random_numbers = ""

    def refusal(self, compiled: CompiledSide) -> Outcome:
        """The outcome for an exception on the compiled side."""
        failure = compiled.failure
        assert failure is not None
        if failure.verdict is Verdict.CRASH and self._subject.refuses_options(failure):
            message = f"torch.compile refuses the case's options: {failure.message}"
            return Outcome(Verdict.INVALID, failure.kind, message, detail=failure.detail)
        if not failure.verdict.differs:
            return failure
        label = self._subject.apart(lambda: refusals.label(self._baseline, compiled))
        return replace(failure, intended=label)

    def compare(self, compiled: CompiledSide) -> Outcome:
        found, label = self._baseline.differences(compiled), None
        past_dynamo = compiled.compilation.stage is not Stage.DYNAMO
        if found and past_dynamo and self._baseline.allowance.is_random:
            compiled, found, label = self._compare_random(compiled)
        if found and self._subject.records_calls and not compiled.failure:
            compiled, found = self._compare_from_same_state(compiled, found)
        if compiled.failure:
            return self.refusal(compiled)
        if not found:
            return self._agreement(compiled)
        if past_dynamo and (breach := soundness.undeclared_write(self._baseline)):
            return Outcome(Verdict.INVALID, "undeclared write", breach)
        if past_dynamo and (breach := soundness.broken_promise(self._baseline)):
            return Outcome(Verdict.INVALID, BROKEN_PROMISE, breach)
        if self._subject.has_ranks and (error := unsharded.eager_error(self._baseline)):
            return Outcome(Verdict.INVALID, EAGER_DTENSOR, error)
        unstable = soundness.unstable(self._baseline)
        if unsound := _unsound(unstable):
            return unsound
        moving = {_root(difference.path) for difference in unstable}
        found = [difference for difference in found if _root(difference.path) not in moving]
        return self._wrong(compiled, found, label) if found else self._pass(sorted(moving))

    def _agreement(self, compiled: CompiledSide) -> Outcome:
        """The outcome if the allowance accounts for all that differs."""
        baseline, allowance = self._baseline, self._baseline.allowance
        excused = allowance.excused(facts := baseline.facts_of(compiled))
        noise = [d for d in soundness.noise(baseline) if d.path in excused] if excused else []
        if unsound := _unsound([d for d in noise if not soundness.is_slight(baseline, d)]):
            return unsound
        unjudged, noisy = allowance.unjudged(facts), [difference.path for difference in noise]
        return self._pass([*filter(allowance.accepts_anything, unjudged), *noisy], unjudged)

    def _pass(self, not_at_all: list[str], in_part: list[str] | None = None) -> Outcome:
        """A pass, with the paths that were not compared at all, or only in part."""
        facts = self._baseline.eager.facts
        not_at_all = [*not_at_all, *(path for path, aspect in facts if aspect == UNREAD)]
        unjudged = tuple(dict.fromkeys([*(in_part or ()), *not_at_all]))[:_MOST_DIFFERENCES]
        nothing = not _results(facts).difference(not_at_all)
        return Outcome(Verdict.PASS, unjudged=unjudged, judged_nothing=nothing)

    def _wrong(self, compiled: CompiledSide, found: list[Difference], label: str | None) -> Outcome:
        baseline, compilation = self._baseline, compiled.compilation
        found.sort(key=lambda d: (not d.beyond_default, d.kind == ZEROS_FOR_NONE))
        del found[_MOST_DIFFERENCES:]
        may_reuse = compilation.own_backend and found[0].kind == "values"
        if may_reuse and baseline.agrees(baseline.compile(around=with_results_cloned)):
            found[0] = replace(found[0], kind=REUSED_MEMORY)
        return Outcome(
            Verdict.WRONG,
            kind=found[0].kind,
            message=found[0].sentence(),
            where=found[0].path,
            gap=found[0].gap,
            differences=tuple(found),
            detail="\n".join(difference.sentence() for difference in found),
            intended=label or intended.label(baseline, compiled),
            needs_cache=compilation.hit_cache
            and baseline.agrees(baseline.compile(compilation.uncached())),
        )

    def _compare_from_same_state(
        self, compiled: CompiledSide, found: list[Difference]
    ) -> tuple[CompiledSide, list[Difference]]:
        """The side that counts for recorded calls, and its differences in the first that has any.

        Any difference after the first forward pass may be rounding that the subject has amplified.
        So it runs again, with each call starting from eager's state.
        """
        baseline, path = self._baseline, found[0].path
        at_once = call_of(path) == baseline.first_call and not is_gradient(path)
        if not (at_once or self._subject.follows_eager):
            self._subject.follows_eager = True
            compiled = baseline.compile()
            found = [] if compiled.failure else baseline.differences(compiled)
        first = found and call_of(found[0].path)
        return compiled, [d for d in found if call_of(d.path) == first]

    def _compare_random(
        self, own: CompiledSide
    ) -> tuple[CompiledSide, list[Difference], str | None]:
        """The side that counts for a subject with random numbers, its differences, and their label.

        What does not depend on the numbers is compared as users compile it. The rest is compared
        once the compiler draws as eager mode does, and by its distribution when it does not.
        """
        baseline, compilation = self._baseline, own.compilation
        chance, self.random_numbers = Chance(baseline), "inductor"
        if found := chance.certain_differences(own):
            return own, found, None
        misdrawn = chance.wrong_distributions(own)
        if baseline.allowance.drops_attention:
            self._subject.start_over()
            baseline = Baseline(self._subject, no_dropout_in_attention)
        compiled = baseline.compile(compilation.drawing_as_eager())
        found = [] if compiled.failure else baseline.differences(compiled)
        in_step = compilation.can_draw_as_eager and compiled.generators == baseline.eager.generators
        sure = [d for d in found if in_step or d.path not in chance.paths]
        if misdrawn and not sure:  # equal numbers are the better evidence, where they give any
            return own, misdrawn, None
        baseline.compiling = compilation.drawing_as_eager
        self._baseline, self.random_numbers = baseline, "eager"
        if sure or not found:
            return compiled, sure, None
        if compilation.can_draw_as_eager:
            return compiled, found, intended.RANDOM_STREAMS
        return chance.left_out_of(compiled), [], None


def _unsound(unstable: list[Difference]) -> Outcome | None:
    """A global or a script's object that holds a timing, say, is no result, and may change."""
    for difference in unstable:
        if not re.match(_STATE, difference.path):
            message = f"the eager side disagrees with itself: {difference.sentence('then')}"
            return Outcome(Verdict.INVALID, "unstable", message)
    return None


def _results(facts: Facts) -> set[str]:
    """The paths of the numbers that the subject gave, or if there are none, of its other values."""
    numbers = [path for path, aspect in facts if aspect in ("values", UNREAD)]
    others = [
        path
        for (path, aspect), kind in facts.items()
        if aspect == "type" and kind != "NoneType" and not facts.get((path, "contents"))
    ]
    for start in _RESULTS:
        for paths in (numbers, others):
            if found := {path for path in paths if re.match(start, path)}:
                return found
    return set()


def _root(path: str) -> str:
    """Such as `global LOG`, for a path into that variable."""
    found = re.match(_STATE, path)
    return found[0] if found else path.partition("[")[0].partition(".")[0]
