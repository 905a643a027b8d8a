"""Differences that torch documents, and how to tell that one of them is the whole story.

A difference is labelled by experiment: the case runs again with the documented shortcut switched
off, and gets the label only if the sides then agree. So a label follows the installed torch's own
settings, and a real bug in the same case still shows.
"""

import contextlib
import functools
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any
from unittest import mock

import torch

from oracles.verdict import Outcome, Verdict

Switch = Callable[[], AbstractContextManager[Any]]


@dataclass(frozen=True)
class Shortcut:
    """A documented liberty of the compiler. `mention` only saves pointless experiments."""

    label: str
    mention: str
    eager: Switch = contextlib.nullcontext
    compiled: Switch = contextlib.nullcontext
    skips_guard: bool = False


def _skipped_guard(label: str, mention: str, setting: str) -> Shortcut:
    """A guard that Dynamo leaves out while this setting of its config is on."""

    def switch() -> AbstractContextManager[Any]:
        known = hasattr(torch._dynamo.config, setting)
        return torch._dynamo.config.patch({setting: False} if known else {})  # type: ignore[no-any-return]

    return Shortcut(label, mention, compiled=switch, skips_guard=True)


@contextlib.contextmanager
def _caches_off() -> Iterator[None]:
    """Make the case's `lru_cache` functions run every time, as Dynamo does."""
    stock = functools.lru_cache

    def lru_cache(maxsize: Any = 128, typed: bool = False) -> Any:
        return stock(0)(maxsize) if callable(maxsize) else stock(0, typed)

    with mock.patch.object(functools, "lru_cache", lru_cache):
        yield


def _eager_random() -> AbstractContextManager[Any]:
    return torch._inductor.config.patch(fallback_random=True)  # type: ignore[no-any-return]


def _eager_precision() -> AbstractContextManager[Any]:
    return torch._inductor.config.patch(emulate_precision_casts=True)  # type: ignore[no-any-return]


_SHORTCUTS = (
    Shortcut("lru-cache-traced-through", r"cache", eager=_caches_off, compiled=_caches_off),
    _skipped_guard("module-hooks-unguarded", r"_hook", "skip_nnmodule_hook_guards"),
    _skipped_guard(
        "parameter-aliasing-unguarded",
        r"Parameter|\.weight|\.bias",
        "skip_no_tensor_aliasing_guards_on_parameters",
    ),
    _skipped_guard(
        "function-defaults-unguarded", r"defaults__", "skip_guards_on_constant_func_defaults"
    ),
    _skipped_guard(
        "function-attributes-unguarded",
        r"__(code|closure|defaults|kwdefaults|annotations)__",
        "assume_dunder_attributes_remain_unchanged",
    ),
    _skipped_guard(
        "dict-tensors-unguarded",
        r"\.data\b|requires_grad|\.\w*[a-z]_\(",
        "skip_tensor_guards_with_matching_dict_tags",
    ),
    Shortcut(
        "random-streams-differ",
        r"rand|[dD]ropout|bernoulli|normal|uniform|multinomial|exponential",
        compiled=_eager_random,
    ),
    Shortcut("half-precision-kept-wide", r"half|float16|autocast", compiled=_eager_precision),
)

OWN_EXCEPTION = "exception-under-fullgraph"
OWN_BACKWARD = "backward-traced-ahead"
_REFUSALS = {
    "recompile-limit": r"RecompileLimit|recompile_limit",
    OWN_EXCEPTION: r"^Unsupported: Observed exception",
    "region-needs-one-graph": r"^UncapturedHigherOrderOpError",
    "cuda-graph-output-reused": r"accessing tensor output of CUDAGraphs that has been overwritten",
    "triton-option-unsupported": (
        r"pre_hook and post_hook are not supported|Only configs, keys, restore_value"
        r"|Passing num_ctas directly|Passing multiple @triton.autotune"
        r"|@triton.heuristics.* (is|are) not supported"
    ),
}
_DATA_DEPENDENT = r"Could not (guard on|extract specialized integer from) data-dependent"
_DECOMPOSITION = r"Caused by: .*\((_refs|_decomp|_prims|_meta_reg|_inductor)"
_WHILE_COMPILING = r"_dynamo\.exc\.|convert_frame|InductorError"


def suspects(failure: Outcome | None) -> list[Shortcut]:
    """What may be behind a wrong result, or behind this exception of the compiled side.

    A graph that is reused for want of a guard can raise when it runs.
    """
    if failure is None:
        return list(_SHORTCUTS)
    if failure.verdict is not Verdict.CRASH or re.search(_WHILE_COMPILING, failure.detail):
        return []
    return [shortcut for shortcut in _SHORTCUTS if shortcut.skips_guard]


def refusal(failure: Outcome) -> str | None:
    """The label of an exception by which the compiler declines what it is documented to decline."""
    text = f"{failure.kind}: {failure.message}"
    for label, pattern in _REFUSALS.items():
        if re.search(pattern, text):
            return label
    if failure.where.endswith("run_backward"):
        return OWN_BACKWARD
    declined = failure.verdict is Verdict.GRAPH_BREAK
    if declined and re.search(_DATA_DEPENDENT, failure.detail):
        return None if re.search(_DECOMPOSITION, failure.detail) else "data-dependent-branch"
    return None
