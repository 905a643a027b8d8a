"""Finds results that eager mode does not settle, so that no compiler can be blamed for them."""

import gc
from typing import Any

import torch

from oracles.difference import Difference
from oracles.judge import compare, poison
from oracles.judge.attention import FlexCalls
from oracles.judge.baseline import Baseline
from oracles.judge.calls import watching
from oracles.judge.declared_writes import DeclaredWrites
from oracles.judge.regions import EagerMode


def undeclared_write(baseline: Baseline) -> str:
    """How a custom operator breaks its schema, in words. Empty if none does."""
    baseline.run_under(mode := DeclaredWrites())
    return mode.breach


def broken_promise(baseline: Baseline) -> str:
    """How a call of flex attention misleads its kernel, in words. Empty if none does."""
    if not baseline.allowance.attends:
        return ""
    baseline.run_under(mode := FlexCalls())
    return mode.breach


def noise(baseline: Baseline) -> list[Difference]:
    """How a plain second run differs. The allowance takes in such noise, and must not excuse it."""
    return baseline.between(baseline.eager, baseline.run())


def is_slight(baseline: Baseline, noisy: Difference) -> bool:
    """Whether noise is small beside its result, as that from the order of a GPU's atomics is."""
    if noisy.kind != "values":
        return False
    values = compare.widen(compare.sample(baseline.eager.facts[noisy.path, "values"]))
    values = values.nan_to_num(0.0, 0.0, 0.0)
    return bool(noisy.gap <= max((values.max() - values.min()) / 8, values.abs().max() / 100))


def unstable(baseline: Baseline) -> list[Difference]:
    """What depends on unwritten memory, on how often tuning launches, or on chance."""
    zeroed, filled = (
        baseline.run(poison.Poison(byte).in_all_threads(), launches=launches)
        for launches, byte in enumerate(poison.BYTES, start=1)
    )
    found = baseline.between(zeroed, filled)
    if zeroed.failure or filled.failure or baseline.between(baseline.eager, zeroed):
        # The subject may be able to see the mode that poisons, so this run does without.
        found += baseline.between(baseline.eager, baseline.run(launches=2))
    return found + _left_to_the_collector(baseline) + _racing(baseline)


class _Streams(EagerMode):
    """Notices a second stream. From then on, if it `waits`, each operator has the GPU to itself."""

    def __init__(self, *, waits: bool) -> None:
        super().__init__()
        self.several, self._waits = False, waits

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.several |= torch.cuda.current_stream() != torch.cuda.default_stream()
        if self.several and self._waits and not torch.cuda.is_current_stream_capturing():
            torch.cuda.synchronize()
        return op(*args, **kwargs or {})


def _racing(baseline: Baseline) -> list[Difference]:
    """What depends on which stream is faster, since the subject lacks a wait."""
    if not torch.cuda.is_initialized():
        return []
    in_order = baseline.run(mode := _Streams(waits=True))
    return baseline.between(in_order, baseline.run(_Streams(waits=False))) if mode.several else []


def _left_to_the_collector(baseline: Baseline) -> list[Difference]:
    """What depends on when a reference cycle is collected, which Python does not promise."""
    gc.collect()
    gc.freeze()  # or each collection would go through all that earlier compilations have left
    late = baseline.run(compile=watching(), launches=1)
    early = baseline.run(compile=watching(after=lambda call: gc.collect()), launches=1)
    return baseline.between(late, early)
