"""Differences that torch documents, and how to tell that one of them is the whole story.

A difference is labelled by experiment: the case runs again with the documented shortcut switched
off, and gets the label only if the sides then agree. So a label follows the installed torch's own
settings, and a real bug in the same case still shows.
"""

import contextlib
import functools
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any
from unittest import mock

import torch

from oracles.verdict import Outcome, Verdict

CACHE_TRACED_THROUGH = "lru-cache-traced-through"
RANDOM_STREAMS = "random-streams-differ"
HALVES_KEPT_WIDE = "half-precision-kept-wide"

_SKIPPED_GUARDS = {
    "module-hooks-unguarded": "skip_nnmodule_hook_guards",
    "parameter-aliasing-unguarded": "skip_no_tensor_aliasing_guards_on_parameters",
    "function-defaults-unguarded": "skip_guards_on_constant_func_defaults",
    "function-attributes-unguarded": "assume_dunder_attributes_remain_unchanged",
    "dict-tensors-unguarded": "skip_tensor_guards_with_matching_dict_tags",
}
"""Guards that Dynamo leaves out while a setting of its config is on."""


def skipped_guards() -> list[str]:
    """The labels of the guards that this torch leaves out."""
    config = torch._dynamo.config
    return [label for label, setting in _SKIPPED_GUARDS.items() if getattr(config, setting, False)]


def guarding(labels: Iterable[str]) -> AbstractContextManager[Any]:
    """Have Dynamo install these guards after all."""
    settings = {_SKIPPED_GUARDS[label]: False for label in labels}
    return torch._dynamo.config.patch(settings)  # type: ignore[no-any-return]


@contextlib.contextmanager
def caches_off() -> Iterator[None]:
    """Make the case's `lru_cache` functions run every time, as Dynamo does."""
    stock = functools.lru_cache

    def lru_cache(maxsize: Any = 128, typed: bool = False) -> Any:
        return stock(0)(maxsize) if callable(maxsize) else stock(0, typed)

    with mock.patch.object(functools, "lru_cache", lru_cache):
        yield


def eager_random() -> AbstractContextManager[Any]:
    """Have Inductor draw its random numbers as eager mode does."""
    return torch._inductor.config.patch(fallback_random=True)  # type: ignore[no-any-return]


def eager_precision() -> AbstractContextManager[Any]:
    """Have Inductor round to half precision wherever eager mode does."""
    return torch._inductor.config.patch(emulate_precision_casts=True)  # type: ignore[no-any-return]


OWN_EXCEPTION = "exception-under-fullgraph"
OWN_BACKWARD = "backward-traced-ahead"
_REFUSALS = {
    "recompile-limit": r"RecompileLimit|recompile_limit",
    OWN_EXCEPTION: r"^Unsupported: Observed exception",
    "region-needs-one-graph": r"^UncapturedHigherOrderOpError",
    "cuda-graph-output-reused": r"accessing tensor output of CUDAGraphs that has been overwritten",
    "custom-operator-needs-fake": r"There was no fake impl registered",
    "subclass-outputs-alias": r"currently being used with tensor subclass inputs",
    "subclass-inputs-alias": r"aliased inputs that are mutated in the graph, but at least one",
    "subclass-gradient-type": r"During the backward, we encountered a tensor subclass where we",
    "data-assigned-and-written": r"Encountered a set_ on a graph input, but",
    "saved-buffers-donated": r"compiled with non-empty donated buffers which requires",
    "compiled-autograd-unsupported": r"view_fn not supported by compiled autograd",
    "triton-option-unsupported": (
        r"pre_hook and post_hook are not supported|Only configs, keys, restore_value"
        r"|Passing num_ctas directly|Passing multiple @triton.autotune"
        r"|@triton.heuristics.* (is|are) not supported"
    ),
}
_BANNED_WRITE = r"mutation on a view chain .* as_strided"
_DATA_DEPENDENT = r"Could not (guard on|extract specialized integer from) data-dependent"
_CAUSED_BY = r"Caused by: .*# (\S+):\d+ in \S+ \((\S+):\d+ in \S+\)"
"""Gives the file of the line that was being traced, and the file of torch that asked."""
_WHILE_COMPILING = r"_dynamo\.exc\.|convert_frame|InductorError"


def may_lack_a_guard(failure: Outcome) -> bool:
    """Whether an exception came from running a graph, as a wrongly reused one can raise."""
    return failure.verdict is Verdict.CRASH and not re.search(_WHILE_COMPILING, failure.detail)


def refusal(failure: Outcome, operators: Collection[str]) -> str | None:
    """The label of an exception by which the compiler declines what it is documented to decline."""
    text = f"{failure.kind}: {failure.message}"
    for label, pattern in _REFUSALS.items():
        if re.search(pattern, text):
            return label
    if re.search(_BANNED_WRITE, text) and "aten.as_strided" in operators:  # not inside another
        return "write-through-as-strided"
    if "tensors with frozen storage" in text and "aten.set_" in operators:
        return "data-assigned-and-written"
    if failure.where.endswith("run_backward") and re.search(_WHILE_COMPILING, failure.detail):
        return OWN_BACKWARD
    declined = failure.verdict is Verdict.GRAPH_BREAK
    if declined and re.search(_DATA_DEPENDENT, failure.detail):
        return "data-dependent-branch" if _is_own_branch(failure) else None
    return None


def _is_own_branch(failure: Outcome) -> bool:
    """Whether the interpreter of bytecode needed the value, for a line outside torch."""
    found = re.search(_CAUSED_BY, failure.detail)
    if found is None:
        return False
    traced, asking = found.groups()
    in_torch = (Path(torch.__file__).parent / traced).is_file() and not Path(traced).is_absolute()
    interpreting = asking.startswith(("_dynamo/variables/", "_dynamo/symbolic_convert"))
    return interpreting and not in_torch and Path(torch.__file__).parent not in Path(traced).parents
