"""Stand-ins for `torch.compile` that compile nothing, for the eager side."""

import functools
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from oracles.judge.facts import Flattener


@dataclass(frozen=True)
class Call:
    """How a call of something that would have been compiled has ended."""

    result: Any
    arguments: Any
    raised: bool


def untouched(model: Any = None, *args: Any, **options: Any) -> Any:
    if model is not None and not callable(model):
        raise TypeError(f"compile was given a {type(model).__name__}, which is not callable")
    return untouched if model is None else model


def watching(
    before: Callable[[], object] = lambda: None, after: Callable[[Call], object] = lambda call: None
) -> Callable[..., Any]:
    """A `compile` whose callables do these things round each call. A module stays a module."""

    def after_forward(module: Any, args: Any, kwargs: Any, result: Any = None) -> None:
        after(Call(result, (args, kwargs), result is None and sys.exc_info()[0] is not None))

    def before_forward(*_: object) -> None:
        before()

    def compile(model: Any = None, **options: Any) -> Any:
        if model is None:
            return compile
        if isinstance(model, torch.nn.Module):
            model.register_forward_pre_hook(before_forward, prepend=True)
            model.register_forward_hook(after_forward, with_kwargs=True, always_call=True)
            return model

        @functools.wraps(model)
        def call(*args: Any, **kwargs: Any) -> Any:
            before()
            try:
                result = model(*args, **kwargs)
            except BaseException:
                after(Call(None, (args, kwargs), True))
                raise
            after(Call(result, (args, kwargs), False))
            return result

        return call

    return compile


def with_results_cloned(graph: Callable[..., Any]) -> Callable[..., Any]:
    """A compiled graph whose results no later call can overwrite."""
    return lambda *inputs: tree_map_only(torch.Tensor, torch.clone, graph(*inputs))


def differentiable(value: Any) -> list[torch.Tensor]:
    """The tensors within a value that require gradients."""
    (flattener := Flattener({})).add(value, "")
    return [tensor for _, tensor in flattener.tensors.values() if tensor.requires_grad]
