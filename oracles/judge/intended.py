"""Wrong results that torch documents, and how to tell that one of them is the whole story.

A difference is labelled by experiment: the subject runs again with the documented shortcut switched
off, and gets the label only if the sides then agree. So a label follows the installed torch's own
settings, and a real bug in the same subject still shows.
"""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any
from unittest import mock

import torch

from oracles.judge.baseline import Baseline
from oracles.judge.subject import CompiledSide
from oracles.routes.compilation import Context
from oracles.verdict import Stage
from oracles.worker.settings import held

CACHE_TRACED_THROUGH = "lru-cache-traced-through"
RANDOM_STREAMS = "random-streams-differ"
HALVES_KEPT_WIDE = "half-precision-kept-wide"

SKIPPED_GUARDS = {
    "module-hooks-unguarded": "skip_nnmodule_hook_guards",
    "parameter-aliasing-unguarded": "skip_no_tensor_aliasing_guards_on_parameters",
    "function-defaults-unguarded": "skip_guards_on_constant_func_defaults",
    "function-attributes-unguarded": "assume_dunder_attributes_remain_unchanged",
    "dict-tensors-unguarded": "skip_tensor_guards_with_matching_dict_tags",
}
"""Guards that Dynamo leaves out while a setting of its config is on."""


def label(baseline: Baseline, compiled: CompiledSide) -> str | None:
    """The label of the documented shortcut that explains the mismatch."""
    if baseline.between(baseline.eager, baseline.run(_caches_off())):
        uncached = Baseline(baseline.subject, _caches_off)
        if uncached.agrees(uncached.compile(baseline.compiling())):
            return CACHE_TRACED_THROUGH
    compilation = compiled.compilation
    may_be_wider = compilation.widens_halves and not _has_new_nan(baseline, compiled)
    if may_be_wider and baseline.agrees(baseline.compile(compilation.rounding_as_eager())):
        return HALVES_KEPT_WIDE
    return skipped_guard(baseline, compiled)


def skipped_guard(baseline: Baseline, compiled: CompiledSide) -> str | None:
    """The label of a guard that Dynamo leaves out by design, and that would have helped."""

    def matters(labels: list[str]) -> bool:
        guarded = baseline.compile(_guarding(labels), last_stage=Stage.DYNAMO)  # which is quick
        if compiled.compilation.stage is Stage.DYNAMO:
            return baseline.agrees(guarded)
        return guarded.compilation.frames != compiled.compilation.frames

    labels = list(SKIPPED_GUARDS)
    for name in labels if matters(labels) else ():
        if matters([name]) and baseline.agrees(baseline.compile(_guarding([name]))):
            return name
    return None


def _guarding(labels: list[str]) -> Context:
    return held(torch._dynamo.config, **{SKIPPED_GUARDS[name]: False for name in labels})


@contextlib.contextmanager
def _caches_off() -> Iterator[None]:
    """Make the subject's `lru_cache` functions run every time, as Dynamo does."""
    stock = functools.lru_cache

    def lru_cache(maxsize: Any = 128, typed: bool = False) -> Any:
        return stock(0)(maxsize) if callable(maxsize) else stock(0, typed)

    with mock.patch.object(functools, "lru_cache", lru_cache):
        yield


def _has_new_nan(baseline: Baseline, compiled: CompiledSide) -> bool:
    """More precision excuses no NaN. One comes when a saved value and its wide twin meet."""
    eager = baseline.eager.facts
    return any(
        actual.isnan().any() and eager[key].isfinite().all()
        for key, actual in compiled.facts.items()
        if key[1] == "values" and key in eager
    )
