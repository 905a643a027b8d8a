"""What a launcher's values are held to, and how far rounding may take a correct one from that."""

import contextlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import torch

from oracles.difference import Difference
from oracles.judge import compare
from oracles.judge.allowance import Allowance
from oracles.judge.facts import Facts
from oracles.judge.regions import RegionMode
from oracles.kernels.calls import Change, Seen
from oracles.kernels.precision import FLOATS, Coarse, RoundedOnce, Widened
from oracles.routes.compilation import Context

Again = Callable[[Callable[[Any], Any], Sequence[Context], Change], Seen]
"""Calls a function again: under this wrapper, within these contexts, with its inputs changed."""

_FLOOR, _LARGEST_SCALE = 2.0**-20, 128.0
"""A formula such as `1 - tanh(x) ** 2` errs by a few units of its terms, however small its result.
So this much of the largest input never counts. The cap is for the huge entries of a mask."""
_LUCKY = 0.1
"""The difference of two half floats stays as it was in each run that rounds both the same way."""


class OutOfRange(Exception):
    """The right result is too large for its dtype, and may spoil any other."""


class Standard:
    """The values of one call, with an allowance that further calls measure when it is needed."""

    def __init__(
        self,
        seen: Seen,
        names: Sequence[str],
        again: Again,
        inputs: Iterable[Any],
        *,
        tf32: bool,
        widens: bool,
    ) -> None:
        """With `widens`, the function is a reference, and what it gives in float64 is the truth."""
        floats = [v.detach() for v in inputs if torch.is_tensor(v) and v.dtype in FLOATS]
        self._own, self._again = {name: seen.values[name] for name in names}, again
        dtypes = [tensor.dtype for tensor in floats] or [torch.float32]
        least = min(dtypes, key=FLOATS.index)
        self._working = max(least, torch.float32, key=FLOATS.index)
        truth = self._in_float64() if widens else None
        self.has_truth = truth is not None
        center = self._facts(truth or self._own)
        lucky = _LUCKY * (least.itemsize == 2 or tf32)
        self._allowance = Allowance(
            center, False, self._rerun, lambda n: Coarse(n, least, tf32), lucky
        )
        sizes = [float(t.abs().nan_to_num(0, 0).max()) for t in floats if t.numel()]
        scale = min(max([1.0, *sizes]), _LARGEST_SCALE) * (least is not torch.float64)
        for (name, _), values in center.items():
            if values.dtype in FLOATS:
                if truth and (values.isinf() & truth[name].isfinite()).any():
                    raise OutOfRange
                undefined = values.isnan() & self.has_truth
                floor = torch.where(undefined, torch.inf, _FLOOR * scale)
                if (dtype := self._own[name].dtype).itemsize == 1:  # a neighbour will do
                    limits = torch.finfo(dtype)
                    floor += values.abs().nan_to_num(0, 0).clamp(min=limits.tiny) * limits.eps
                self._allowance.allow(name, floor)
        self._center, self._lacks_own_errors = center, self.has_truth

    def differences(self, seen: Seen) -> list[Difference]:
        facts = self._facts(seen.values)
        if self._lacks_own_errors and compare.differences(self._center, facts, False, False, {}):
            self._allowance.allow_errors_like(self._facts(self._in_own_dtypes()))
            self._lacks_own_errors = False
        return self._allowance.differences(facts, zero_signs=False)

    def _in_own_dtypes(self) -> dict[str, torch.Tensor]:
        """A kernel may cast and overflow where the reference does. Some of torch's operators
        accumulate in half precision, which must not excuse a kernel that does so too."""
        with contextlib.suppress(Exception):
            return self._again(lambda f: f, [RoundedOnce()], torch.Tensor.contiguous).values
        return self._own

    def unjudged(self, seen: Seen) -> list[str]:
        """The values that differ, and of which nothing can be said."""
        unjudged = self._allowance.unjudged(self._facts(seen.values))
        undefined = [name for name, own in self._own.items() if own.numel() and (own != own).all()]
        return [*filter(self._allowance.accepts_anything, unjudged), *undefined]

    def _facts(self, values: Mapping[str, torch.Tensor]) -> Facts:
        """In the dtypes of the first call. A gradient that is missing is one of zeros."""
        return {
            (name, "values"): _comparable(values.get(name, torch.zeros_like(own)).to(own.dtype))
            for name, own in self._own.items()
        }

    def _in_float64(self) -> dict[str, torch.Tensor] | None:
        mode = Widened(torch.float64)
        with contextlib.suppress(Exception):
            values = self._again(lambda f: f, [mode], lambda t: mode.widened(t).contiguous()).values
            if all(values[name].shape == own.shape for name, own in self._own.items()):
                return values
        return None

    def _rerun(self, mode: RegionMode) -> Facts:
        if self.has_truth:
            with contextlib.suppress(Exception):
                return self._moved(mode, widens=True)
        return self._moved(mode, widens=False)

    def _moved(self, mode: RegionMode, widens: bool) -> Facts:
        """What is not widened has just its inputs moved, by a unit of their own dtypes."""
        wide = Widened(self._working)

        def changed(tensor: torch.Tensor) -> torch.Tensor:
            tensor = wide.widened(tensor) if widens else tensor
            return mode.nudged(tensor) if isinstance(mode, Coarse) else tensor.contiguous()

        watches = widens or not isinstance(mode, Coarse)
        contexts = [wide] * widens + [mode] * watches
        return self._facts(self._again(mode.compile, contexts, changed).values)


def _comparable(values: torch.Tensor) -> torch.Tensor:
    """torch does not compute with floats of one byte."""
    return values.bfloat16() if values.is_floating_point() and values.itemsize == 1 else values
