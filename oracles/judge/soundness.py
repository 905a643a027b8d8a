"""Finds results that eager mode does not settle, so that no compiler can be blamed for them."""

import gc

from oracles.difference import Difference
from oracles.judge import compare, poison
from oracles.judge.baseline import Baseline
from oracles.judge.calls import watching
from oracles.judge.declared_writes import DeclaredWrites


def undeclared_write(baseline: Baseline) -> str:
    """How a custom operator breaks its schema, in words. Empty if none does."""
    baseline.run_under(mode := DeclaredWrites())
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
    return found + _left_to_the_collector(baseline)


def _left_to_the_collector(baseline: Baseline) -> list[Difference]:
    """What depends on when a reference cycle is collected, which Python does not promise."""
    gc.collect()
    gc.freeze()  # or each collection would go through all that earlier compilations have left
    late = baseline.run(compile=watching(), launches=1)
    early = baseline.run(compile=watching(after=lambda call: gc.collect()), launches=1)
    return baseline.between(late, early)
