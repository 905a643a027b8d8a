"""Eager against compiled: the verdict on one case in one worker."""

import contextlib
import gc
import re
from dataclasses import replace

import torch

from oracles.target import Device
from oracles.verdict import Outcome, Stage, Verdict
from oracles.worker import compare, devices, intended, poison, rounding, speedups
from oracles.worker.compare import Difference
from oracles.worker.sides import Context, Side, Sides

_MOST_WINNERS = 8
_ROUNDING_RUNS = 6


def judge(sides: Sides, limit: Stage | None) -> Outcome:
    """Let each autotune config win in turn, unless the case names one, until a run fails."""
    chosen = sides.case.hints.winner
    trial = Trial(sides, limit, chosen or 0)
    outcome = trial.run()
    for winner in range(1, min(trial.configs, _MOST_WINNERS) if chosen is None else 0):
        if outcome.verdict is not Verdict.PASS:
            break
        outcome = Trial(sides, limit, winner).run()
    return outcome


class Trial:
    """Both sides of a case under one winning config."""

    def __init__(self, sides: Sides, limit: Stage | None, winner: int) -> None:
        self._sides, self._limit, self._winner = sides, limit, winner
        timed = sides.case.hints.timed and sides.bench.device is Device.CUDA
        self._tuning = None if timed else devices.tuning(winner)
        self._slack: compare.Facts = {}

    @property
    def configs(self) -> int:
        """The most configs that the eager side considered for any one kernel."""
        return max(map(len, self._tuning.met.values()), default=0) if self._tuning else 0

    def run(self) -> Outcome:
        eager = self._eager()
        if eager.failure:
            return eager.failure
        compiled = self._compiled()
        assert compiled.backends is not None
        if compiled.failure:
            failure = compiled.failure
            if failure.verdict is Verdict.CRASH and self._sides.refuses_options(failure):
                message = f"torch.compile refuses the case's options: {failure.message}"
                return Outcome(Verdict.INVALID, failure.kind, message, detail=failure.detail)
            label = self._refusal(failure) or self._shortcut_at_fault(eager, failure)
            outcome = replace(failure, intended=label)
        else:
            outcome = self._compare(eager, compiled)
        stage = compiled.backends.stage
        return replace(
            outcome,
            stage=stage if outcome.verdict.differs else None,
            compiled=compiled.backends.graphs > 0 and not compiled.hit_recompile_limit,
            graph_breaks=compiled.graph_breaks,
            winner=self._winner,
        )

    def _eager(self, *contexts: Context, launches: int | None = None) -> Side:
        if launches is None:  # with the winner named, the other configs need not even be built
            launches = 1 if self._sides.case.hints.winner is None else 0
        return self._sides.eager(self._tuned(eager=True, launches=launches), *contexts)

    def _compiled(self, *contexts: Context) -> Side:
        return self._sides.compiled(self._limit, self._tuned(eager=False, launches=1), *contexts)

    def _tuned(self, *, eager: bool, launches: int) -> Context:
        return self._tuning.installed(eager, launches) if self._tuning else contextlib.nullcontext()

    def _differences(self, eager: Side, other: Side, *, slack: bool = True) -> list[Difference]:
        zero_signs = other.backends is None or other.backends.zero_signs_hold
        exact, allowed = self._sides.case.hints.exact, self._slack if slack else {}
        return compare.differences(eager.facts, other.facts, exact, zero_signs, allowed)

    def _compare(self, eager: Side, compiled: Side) -> Outcome:
        """Differences are rare, so only they pay for the runs that could explain them away."""
        found = self._differences(eager, compiled)
        if found and compiled.backends and compiled.backends.stage is not Stage.DYNAMO:
            runs = [self._eager(rounding.Rounding(seed)) for seed in range(_ROUNDING_RUNS)]
            self._slack = rounding.slack(eager.facts, [run.facts for run in runs])
            found = self._differences(eager, compiled)
        if not found:
            return Outcome(Verdict.PASS)
        unstable = self._unstable(eager)
        for difference in unstable:
            if not difference.path.startswith("global"):
                message = f"the eager side disagrees with itself: {_sentence(difference, 'then')}"
                return Outcome(Verdict.INVALID, "unstable", message)
        # A global that holds a timing, say, is no result of the case.
        found = [d for d in found if not any(d.path.startswith(u.path) for u in unstable)]
        if not found:
            return Outcome(Verdict.PASS)
        return Outcome(
            Verdict.WRONG,
            kind=found[0].kind,
            message=_sentence(found[0]),
            where=found[0].path,
            gap=found[0].gap,
            detail="\n".join(map(_sentence, found[:20])),
            intended=self._shortcut_at_fault(eager, None),
            needs_cache=compiled.hit_cache and self._agrees_uncached(eager),
        )

    def _agrees_uncached(self, eager: Side) -> bool:
        again = self._compiled(
            torch._functorch.config.patch(enable_autograd_cache=False),
            torch._inductor.config.patch(fx_graph_cache=False),
            torch._dynamo.config.patch(recompile_limit=256),  # a hit may have spared recompiles
        )
        return not again.failure and not self._differences(eager, again)

    def _unstable(self, eager: Side) -> list[Difference]:
        """What depends on unwritten memory, on how often tuning launches, or on chance.

        The slack was measured on such results too, so it must not excuse them.
        """
        unstable: list[Difference] = []
        for launches, byte in enumerate(poison.BYTES, start=1):
            again = self._eager(poison.Poison(byte), launches=launches)
            if again.failure or "Mode" in self._sides.case.source:  # the poison itself may show
                again = self._eager(launches=launches)
            unstable += self._differences(eager, again, slack=False)
        return unstable + self._left_to_the_collector()

    def _left_to_the_collector(self) -> list[Difference]:
        """What depends on when a reference cycle is collected, which Python does not promise."""
        if not speedups.sees_lifetimes(self._sides.case):
            return []
        late, early = (
            self._sides.eager_followed_by(action, self._tuned(eager=True, launches=1))
            for action in (lambda: None, gc.collect)
        )
        return [] if late.failure or early.failure else self._differences(late, early, slack=False)

    def _refusal(self, failure: Outcome) -> str | None:
        """An error is the program's own only if eager mode raises it too."""
        label, tuned = intended.refusal(failure), self._tuned(eager=True, launches=1)
        if label == intended.OWN_EXCEPTION:
            return label if self._sides.raises_eagerly(tuned) else None
        if label == intended.OWN_BACKWARD:
            causes = {error.partition(": ")[0] for error in self._sides.backward_errors(tuned)}
            return label if failure.message.partition(": ")[0] in causes else None
        return label

    def _shortcut_at_fault(self, eager: Side, failure: Outcome | None) -> str | None:
        for shortcut in intended.suspects(failure):
            if not re.search(shortcut.mention, self._sides.case.source):
                continue
            changes_eager = shortcut.eager is not contextlib.nullcontext
            expected = self._eager(shortcut.eager()) if changes_eager else eager
            if expected.failure or (changes_eager and not self._differences(eager, expected)):
                continue
            actual = self._compiled(shortcut.compiled())
            if not actual.failure and not self._differences(expected, actual):
                return shortcut.label
        return None


def _sentence(difference: Difference, second: str = "compiled") -> str:
    path, kind, eager, other, _ = difference
    return f"{path} ({kind}): eager {eager}, {second} {other}"
