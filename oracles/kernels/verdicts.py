"""The verdict on one call of a launcher, and which kind of fault a wrong value is."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from oracles.case import Hints
from oracles.difference import Difference
from oracles.judge import compare
from oracles.judge.poison import Poison
from oracles.kernels.calls import (
    AFTER,
    GRADIENT,
    Caller,
    Change,
    Results,
    Seen,
    WritesOverlappingMemory,
)
from oracles.kernels.failures import failure_of
from oracles.kernels.launches import Launches
from oracles.kernels.loading import as_on_a_gpu
from oracles.kernels.standard import Standard
from oracles.routes.compilation import Context
from oracles.verdict import Outcome, Verdict

_NAN, _LARGE = 0xFF, 0x7B
"""What unwritten memory is filled with. A maximum drops a NaN, and a zero any large number."""


class LauncherFailed(Exception):
    """The launcher raised, and this is the outcome."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome


class Trial:
    """One case. Only a difference pays for the further calls that tell its kind."""

    def __init__(
        self,
        caller: Caller,
        launcher: Callable[..., Any],
        reference: Callable[..., Any] | None,
        hints: Hints,
        has_gpu: bool,
    ) -> None:
        self.launches, self.notes = Launches(has_gpu), list[str]()
        self.is_differentiated = False
        self._caller, self._launcher, self._reference = caller, launcher, reference
        self._config, self._may_write, self._has_gpu = hints.winner or 0, hints.writes, has_gpu

    def judged(self) -> Outcome:
        first = self._launch(self._config, _NAN)
        tuning = self._launch(self._config, _LARGE, tunes=True)
        self.is_differentiated = any(name.startswith(GRADIENT) for name in first.values)
        again = self._referring(first.differentiated) if self._reference else self._relaunching
        expected = again(lambda function: function, [], torch.Tensor.contiguous)
        names = self._compared(expected, first)
        if unlike := self._unlike(expected, first, names):
            return unlike
        inputs, tf32 = self._caller.inputs().values(), self.launches.uses_tf32
        standard = Standard(expected, names, again, inputs, tf32=tf32, widens=bool(self._reference))
        if self._reference and not standard.has_truth:
            self.notes.append("the reference does not run in float64, so its own values count")
        if tf32:
            self.notes.append("tl.dot rounds float32 operands to TF32, which is allowed for")
        if found := standard.differences(first) or standard.differences(tuning):
            return self._wrong(standard, first, found)
        unjudged = tuple(standard.unjudged(first))
        return Outcome(Verdict.PASS, unjudged=unjudged, judged_nothing=set(names) <= set(unjudged))

    def _launch(
        self,
        config: int,
        byte: int,
        *,
        tunes: bool = False,
        change: Change | None = None,
        around: Callable[[Any], Any] = lambda function: function,
        contexts: Sequence[Context] = (),
    ) -> Seen:
        own: list[Context] = [self.launches.watched(config, tunes), Poison(byte)]
        own += [] if self._has_gpu else [as_on_a_gpu()]
        try:
            return self._caller.call(around(self._launcher), [*own, *contexts], change)
        except WritesOverlappingMemory:
            raise
        except Exception as error:
            raise LauncherFailed(failure_of(error, self._has_gpu)) from error

    def _relaunching(
        self, around: Callable[[Any], Any], contexts: Sequence[Context], change: Change
    ) -> Seen:
        """With no reference, the standard is the first config on contiguous inputs."""
        return self._launch(0, _LARGE, change=change, around=around, contexts=contexts)

    def _referring(self, like: Results) -> Callable[..., Seen]:
        def again(around: Any, contexts: Sequence[Context], change: Change) -> Seen:
            stepwise = sdpa_kernel(SDPBackend.MATH)  # so that each of its steps can round
            return self._caller.call(around(self._reference), [stepwise, *contexts], change, like)

        return again

    def _compared(self, expected: Seen, actual: Seen) -> list[str]:
        """The results, the gradients that the launcher gives, and the inputs that are written."""
        written = expected.written if self._reference else expected.written & actual.written
        gradients = [name for name in actual.values if name.startswith(GRADIENT)]
        for name in gradients:
            expected.values.setdefault(name, torch.zeros_like(actual.values[name]))
        for name in sorted(expected.values.keys() - actual.values.keys()) if gradients else ():
            self.notes.append(f"it does not compute {name}, which is not compared")
        return [*expected.results, *sorted(written), *gradients]

    def _unlike(self, expected: Seen, actual: Seen, names: list[str]) -> Outcome | None:
        """The outcome if they differ in more than their numbers."""
        other = "the reference" if self._reference else "another call"
        if expected.results != actual.results:
            counts = f"{len(actual.results)}, and {other} {len(expected.results)}"
            return Outcome(Verdict.WRONG, "structure", f"returns other results: it gives {counts}")
        for name in names:
            for aspect in ("shape", "dtype"):
                own, right = (_text(getattr(s.values[name], aspect)) for s in (actual, expected))
                if own != right:
                    said = f"gives a wrong {aspect}: {name} has {own}, and from {other} {right}"
                    return Outcome(Verdict.WRONG, aspect, said, name)
        excused = self._may_write or not self._reference
        for name in () if excused else sorted(actual.written - expected.written - actual.returned):
            said = f"overwrites {name.removesuffix(AFTER)}"
            if actual.differentiated:
                self.notes.append(f"it {said} when gradients are wanted")
            else:
                advice = 'the reference does not; if it is meant to, register "writes": True'
                return Outcome(Verdict.WRONG, "written input", f"{said}: {advice}", name)
        return None

    def _wrong(self, standard: Standard, first: Seen, found: list[Difference]) -> Outcome:
        plain, name = self._launch(self._config, _LARGE), found[0].path
        other = "the reference" + " in float64" * standard.has_truth
        if not standard.differences(first) and not standard.differences(plain):
            kind, other = "autotuning", other if self._reference else "a later call"
            what = "is wrong on the call that autotunes, so it lacks reset_to_zero or restore_value"
        elif _differ(first, plain, name) and _differ(
            plain, self._launch(self._config, _LARGE), name
        ):
            kind, what = "unstable", "gives other results for equal inputs"
        elif _differ(first, plain, name):
            kind, what = "unwritten", "returns or reads memory that was never written"
        elif self._reference:
            kind = "gradient" if name.startswith(GRADIENT) else "values"
            what = "gives a wrong gradient" if kind == "gradient" else "gives wrong values"
        elif self._config and not standard.differences(self._launch(0, _LARGE)):
            kind, what = "configs", "gives other results under another config"
            other = f"the config {self.launches.described[0]}"
        else:
            kind, what = "layout", "gives other results for other strides"
            other = "a call with contiguous tensors"
        if kind in ("unstable", "unwritten") and not self._reference:
            other = "another call"
        lines = [_sentence(difference, other) for difference in found]
        outcome = Outcome(Verdict.WRONG, kind, f"{what}: {lines[0]}", name, "\n".join(lines))
        return replace(outcome, differences=tuple(found), gap=found[0].gap)


def _differ(one: Seen, other: Seen, name: str) -> bool:
    """By far more than the order of atomic additions could make them."""
    if name not in one.values or name not in other.values:
        return False
    a, b = (compare.widen(seen.values[name]) for seen in (one, other))
    slack = 0.1 * torch.minimum(a.abs(), b.abs()).nan_to_num(0, 0).mean()
    return bool(compare.mismatches(a, b, False, float(slack)).any())


def _sentence(found: Difference, other: str) -> str:
    at = f" at {list(found.at)}" if found.at else ""
    count = f" ({found.count:,} of {found.total:,} differ)" if found.at else ""
    return f"{found.path} is {found.compiled}{at}, and {other} gives {found.eager}{count}"


def _text(aspect: Any) -> str:
    return str(list(aspect) if isinstance(aspect, torch.Size) else aspect).removeprefix("torch.")
