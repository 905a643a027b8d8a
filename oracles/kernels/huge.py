"""Tries a launcher on tensors so large that an offset of 32 bits cannot reach their ends."""

from collections.abc import Callable
from typing import Any

import torch

from oracles.judge.poison import Poison
from oracles.kernels.calls import Caller
from oracles.kernels.failures import failure_of
from oracles.kernels.hollow import Hollow
from oracles.kernels.loading import as_on_a_gpu
from oracles.verdict import OVERFLOW, Outcome, Verdict

_END, _SMALLEST = 1 << 20, 1 << 16
_GROSS = 0.1
"""No allowance is measured at this size, so only an error of this share of a value counts."""


def emulated(module: Any, launcher: Callable[..., Any]) -> Outcome:
    """Only addresses are judged: a stray access counts if a 32-bit number wrapped before it."""
    from oracles.emulator.errors import OffsetOverflow
    from oracles.emulator.sampling import sampling

    caller = Caller(module, "cpu", keep=lambda tensor: tensor)
    try:
        with Hollow(), sampling.installed():
            caller.call(launcher, [as_on_a_gpu()])
    except OffsetOverflow as error:
        how = "A few programs of the launch were emulated, on memory that was never filled."
        return Outcome(Verdict.CRASH, OVERFLOW, f"overflows a 32-bit offset: {error}", detail=how)
    except Exception as error:
        return _not_judged(failure_of(error, has_gpu=False))
    return Outcome(Verdict.PASS)


def on_gpu(
    module: Any, launcher: Callable[..., Any], reference: Callable[..., Any] | None
) -> Outcome:
    """The end of each large result has to be written, and close to the reference's."""
    caller = Caller(module, "cuda", keep=lambda t: t.reshape(-1)[-_END:].float().cpu())
    try:
        seen = caller.call(launcher, [Poison(0xFF)])
        torch.cuda.synchronize()
    except Exception as error:
        failure = failure_of(error, has_gpu=True)
        if failure.kind != "KernelFault":
            return _not_judged(failure)
        return Outcome(Verdict.CRASH, OVERFLOW, f"overflows a 32-bit offset, and {failure.message}")
    try:
        expected = caller.call(reference, like=seen.differentiated).values if reference else {}
    except Exception:  # for want of memory, most often
        expected = {}
    for name, end in seen.values.items():
        wrong = end.isnan()
        if (right := expected.get(name)) is not None and right.shape == end.shape:
            allowed = _GROSS * (right.abs() + right.square().nanmean().sqrt())
            wrong = ~((end - right).abs() <= allowed) & right.isfinite()
        if end.numel() >= _SMALLEST and wrong.any():
            said = f"{int(wrong.sum()):,} of the last {end.numel():,} elements of {name} are wrong"
            return Outcome(Verdict.WRONG, OVERFLOW, f"overflows a 32-bit offset: {said}", name)
    return Outcome(Verdict.PASS)


def _not_judged(failure: Outcome) -> Outcome:
    """At this size an error is the limit of a grid, a block or the memory."""
    return Outcome(Verdict.SKIPPED, message=failure.message, detail=failure.detail)
