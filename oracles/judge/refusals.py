"""Exceptions by which torch declines on purpose, each with a check that its cause is really there.

A message only says which cause to look for: a fault in the compiler can raise it for any program.
Uses `CustomOpDef`, `ConfigModule`, autograd's current task (torch 2.9 to 2.16), and Triton's
`Autotuner` (3.5 to 3.9).
"""

import contextlib
import functools
import inspect
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from torch.utils._config_module import ConfigModule

from oracles.judge import intended
from oracles.judge.attention import FlexCall, FlexCalls
from oracles.judge.baseline import Baseline
from oracles.judge.calls import Call, differentiable, untouched, watching, with_results_cloned
from oracles.judge.regions import RegionMode
from oracles.judge.subject import CompiledSide
from oracles.verdict import Outcome, Verdict

_WHILE_COMPILING = r"_dynamo\.exc\.|convert_frame|InductorError"
_CAUSED_BY = r"Caused by: .*# (\S+):\d+ in \S+ \((\S+):\d+ in \S+\)"
"""Gives the file of the line that was being traced, and the file of torch that asked."""


@dataclass(frozen=True)
class Refused:
    """A compiled side that raised, and the eager run that it was to match."""

    baseline: Baseline
    compiled: CompiledSide
    failure: Outcome


REFUSALS: dict[str, tuple[str, Callable[[Refused], object]]] = {}
"""By label: a pattern for `TYPE: MESSAGE in FUNCTION`, and the check of the cause."""


def label(baseline: Baseline, compiled: CompiledSide) -> str | None:
    """The label of the exception that the compiled side raised, if it has one."""
    failure = compiled.failure
    assert failure is not None
    said = f"{failure.kind}: {failure.message} in {failure.where}"
    for name, (pattern, has_cause) in REFUSALS.items():
        if re.search(pattern, said) and has_cause(Refused(baseline, compiled, failure)):
            return name
    # A graph that was wrongly reused can raise as it runs.
    ran = failure.verdict is Verdict.CRASH and not re.search(_WHILE_COMPILING, failure.detail)
    return intended.skipped_guard(baseline, compiled) if ran else None


def _refusal(name: str, pattern: str) -> Callable[[Callable[[Refused], object]], None]:
    return lambda has_cause: REFUSALS.update({name: (pattern, has_cause)})


@contextlib.contextmanager
def _spying(owner: object, name: str, note: Callable[..., object]) -> Iterator[None]:
    stock = getattr(owner, name)

    @functools.wraps(stock)
    def spy(*args: Any, **kwargs: Any) -> Any:
        note(*args, **kwargs)
        return stock(*args, **kwargs)

    with mock.patch.object(owner, name, spy):
        yield


@_refusal("recompile-limit", r"RecompileLimit|recompile_limit")
def _reached_its_limit(refused: Refused) -> bool:
    usual, asked = torch._dynamo.config.recompile_limit, list[Any]()

    def assigning(config: ConfigModule, name: str, value: object) -> None:
        asked.extend([value] * name.endswith(("recompile_limit", "cache_size_limit")))

    def compile(model: Any = None, **options: Any) -> Any:
        asked.append(options.get("recompile_limit"))
        return untouched(model)

    refused.baseline.run(_spying(ConfigModule, "__setattr__", assigning), compile=compile)
    limit = min((number for number in asked if number not in (None, usual)), default=usual)
    return bool(refused.compiled.compilation.frames >= limit)


@_refusal("exception-under-fullgraph", r"^Unsupported: Observed exception")
def _eager_raises_too(refused: Refused) -> bool:
    raised: list[bool] = []
    refused.baseline.run(compile=watching(after=lambda call: raised.append(call.raised)))
    return any(raised)


@_refusal("backward-traced-ahead", r"run_backward$")
def _eagers_backward_would_raise(refused: Refused) -> bool:
    causes: set[str] = set()

    def backward(call: Call) -> None:
        for tensor in differentiable([call.result, call.arguments]):
            try:
                tensor.backward(torch.ones_like(tensor), retain_graph=True)
            except RuntimeError as error:
                causes.add(str(error).partition(": ")[0])

    if re.search(_WHILE_COMPILING, refused.failure.detail):
        refused.baseline.run(compile=watching(after=backward))
    return refused.failure.message.partition(": ")[0] in causes


@_refusal("data-dependent-branch", r"(?i)data.dependent")
def _is_own_branch(refused: Refused) -> bool:
    """Whether the interpreter of bytecode needed the value, for a line outside torch."""
    found = re.search(_CAUSED_BY, refused.failure.detail)
    if found is None or refused.failure.verdict is not Verdict.GRAPH_BREAK:
        return False
    traced, asking = found.groups()
    in_torch = (Path(torch.__file__).parent / traced).is_file() and not Path(traced).is_absolute()
    interpreting = asking.startswith(("_dynamo/variables/", "_dynamo/symbolic_convert"))
    return interpreting and not in_torch and Path(torch.__file__).parent not in Path(traced).parents


@_refusal("region-needs-one-graph", r"^UncapturedHigherOrderOpError")
def _is_a_graph_break(refused: Refused) -> object:
    return re.search(r"\bUnsupported\b|Explanation:|[Gg]raph.break", refused.failure.detail)


@_refusal("write-through-as-strided", r"mutation on a view chain .* as_strided")
def _calls_as_strided_itself(refused: Refused) -> bool:
    return "aten.as_strided" in refused.compiled.compilation.operators


@_refusal("cuda-graph-output-reused", r"tensor output of CUDAGraphs that has been overwritten")
def _passes_with_results_cloned(refused: Refused) -> bool:
    return not refused.baseline.compile(around=with_results_cloned).failure


def _flex_calls(refused: Refused) -> list[FlexCall]:
    refused.baseline.run_under(mode := FlexCalls())
    return mode.calls


@_refusal("flex-head-too-narrow", r"embedding dimension of the query, key, and value must be")
def _has_a_narrow_head(refused: Refused) -> bool:
    return any(call.narrowest_head < 16 for call in _flex_calls(refused))


@_refusal("flex-tiles-do-not-fit", r"block size must be divisible by|Invalid FlexAttention.*BLOCK")
def _chose_blocks_or_tiles(refused: Refused) -> bool:
    """Whether a block of the mask holds no whole number of tiles, of which 128 is the largest."""

    def misfits(call: FlexCall) -> bool:
        tiles = (call.options.get(name, 128) for name in ("BLOCK_M", "BLOCK_N"))
        return any(block % tile for block, tile in zip(call.block_size, tiles, strict=True))

    return any(map(misfits, _flex_calls(refused)))


@_refusal("flex-table-read-twice", r"multiple indexing operations on the same tensor that requires")
def _trains_a_captured_tensor(refused: Refused) -> bool:
    return any(call.trains_captured for call in _flex_calls(refused))


@_refusal("custom-operator-needs-fake", r"There was no fake impl registered")
def _gave_it_no_fake(refused: Refused) -> bool:
    given: list[str] = []

    def registering(operator: Any, *fake: object) -> None:
        given.append(repr(operator))

    refused.baseline.run(_spying(torch.library.CustomOpDef, "register_fake", registering))
    return not any(operator in refused.failure.message for operator in given)


@_refusal("subclass-gradient-type", r"During the backward, we encountered a tensor subclass")
def _gets_another_kind_of_gradient(refused: Refused) -> bool:
    unlike: list[bool] = []

    def kind(tensor: Any) -> object:
        flatten = getattr(tensor, "__tensor_flatten__", None)
        return type(tensor), flatten and flatten()[1]

    def compare(place: int, expected: object, gradient: Any) -> None:
        unlike[place] = kind(gradient) != expected

    def after(call: Call) -> None:
        for result in differentiable(call.result):
            result.register_hook(functools.partial(compare, len(unlike), kind(result)))
            unlike.append(type(result) is not torch.Tensor)  # one that gets none gets plain zeros

    refused.baseline.run(compile=watching(after=after))
    return any(unlike)


class _KeptGraphs(RegionMode):
    """Notices a backward pass that keeps its graph."""

    found = False

    def run(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if torch._C._current_graph_task_id() != -1:
            self.found |= torch._C._autograd._get_current_graph_task_keep_graph()
        return op(*args, **kwargs)


@_refusal("saved-buffers-donated", r"compiled with non-empty donated buffers which requires")
def _keeps_a_graph(refused: Refused) -> bool:
    refused.baseline.run_under(mode := _KeptGraphs())
    return mode.found


@_refusal(
    "triton-option-unsupported",
    r"pre_hook and post_hook are not supported|Only configs, keys, restore_value"
    r"|Passing num_ctas directly|Passing multiple @triton.autotune",
)
def _has_such_an_option(refused: Refused) -> bool:
    from triton.runtime.autotuner import Autotuner, Config
    from triton.runtime.jit import JITFunction

    found: list[object] = []
    names = "pre_hook", "post_hook", "warmup", "rep", "use_cuda_graph"

    def making(*args: Any, **kwargs: Any) -> None:
        given = inspect.signature(type(args[0]).__init__).bind(*args, **kwargs).arguments
        found.extend([*map(given.get, names), isinstance(given.get("fn"), Autotuner)])

    def launching(*args: Any, **kwargs: Any) -> None:
        tuned = "num_stages" in kwargs and "num_warps" in kwargs  # then a config has added it
        found.append("num_ctas" in kwargs and not tuned)

    refused.baseline.run(
        *(_spying(kind, "__init__", making) for kind in (Autotuner, Config)),
        *(_spying(kind, "run", launching) for kind in (Autotuner, JITFunction)),
    )
    return any(found)


@_refusal("data-assigned-and-written", r"Encountered a set_ on a graph input|with frozen storage")
def _replaces_a_tensors_memory(refused: Refused) -> bool:
    """An assignment to `.data` is traced as either of these operators."""
    return bool({"aten.set_", "aten.shallow_copy_data_"} & refused.compiled.compilation.operators)
