"""Calls a launcher or its reference on a case's inputs, forward and backward.

Uses `torch.utils._pytree` and `_disable_current_modes` (torch 2.9 to 2.16).
"""

import contextlib
import types
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.utils._python_dispatch import _disable_current_modes
from torch.utils._pytree import tree_leaves, tree_map_only

from oracles.judge.regions import overlaps_itself
from oracles.routes.compilation import Context

Change = Callable[[torch.Tensor], torch.Tensor]
Results = Mapping[int, tuple[torch.Size, torch.dtype]]
"""The shapes and dtypes of some results, by their positions."""

GRADIENT = "the gradient of "
AFTER = " after the call"


@dataclass
class Seen:
    """What one call gave. Values go by names such as `result 2` and `the gradient of input 1`."""

    values: dict[str, torch.Tensor] = field(default_factory=dict)
    results: list[str] = field(default_factory=list)
    differentiated: dict[int, tuple[torch.Size, torch.dtype]] = field(default_factory=dict)
    written: set[str] = field(default_factory=set)
    """The inputs that its forward changed."""
    returned: set[str] = field(default_factory=set)
    """The inputs in whose memory a result lies."""


class WritesOverlappingMemory(Exception):
    """The call writes to an expanded input, so its result is undefined."""


class _NoLeaf(torch.autograd.Function):  # type: ignore[misc]
    """The very same memory, as a tensor that may be written in place. A view or a leaf may not."""

    @staticmethod
    def forward(ctx: Any, leaf: torch.Tensor) -> torch.Tensor:
        ctx.set_materialize_grads(False)
        return leaf.data

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor | None) -> torch.Tensor | None:
        return gradient


class Caller:
    """Every call gets new inputs, with the same numbers in them."""

    def __init__(self, module: types.ModuleType, device: str, keep: Change | None = None) -> None:
        """`keep` gives the part of a huge tensor to keep. Its inputs are then not watched."""
        self._module, self._device, self._keep = module, device, keep

    def inputs(self) -> dict[str, Any]:
        """By name, as `input 1`, and likewise what lies within a list or a dict among them."""
        return _named(*self._module.fuzz_inputs(self._device))

    def call(
        self,
        function: Callable[..., Any],
        contexts: Sequence[Context] = (),
        change: Change | None = None,
        like: Results | None = None,
    ) -> Seen:
        """Call it within the contexts, and differentiate its results, or just those `like` these.

        `change` is applied to each input and each incoming gradient.
        """
        arguments, keywords = self._module.fuzz_inputs(self._device)
        leaves: dict[int, torch.Tensor] = {}
        undefined: set[int] = set()

        def prepared(tensor: torch.Tensor) -> torch.Tensor:
            given = change(tensor.detach()) if change else tensor.detach()
            if tensor.requires_grad:
                given = _NoLeaf.apply(leaf := given.requires_grad_())
                leaves[id(given)] = leaf
            undefined.update([id(given)] * overlaps_itself(tensor))
            return given

        arguments, keywords = tree_map_only(torch.Tensor, prepared, (arguments, keywords))
        inputs = {n: v for n, v in _named(arguments, keywords).items() if torch.is_tensor(v)}
        before = {} if self._keep else {name: _copy(given) for name, given in inputs.items()}
        with _within(contexts):
            results = _tensors(function(*arguments, **keywords))
            with self._aside():
                seen = self._forward(results, inputs, before)
                if any(id(inputs[name.removesuffix(AFTER)]) in undefined for name in seen.written):
                    raise WritesOverlappingMemory
                incoming = self._incoming(results, seen, change, like)
            if incoming and leaves:
                names = [name for name, given in inputs.items() if id(given) in leaves]
                found = torch.autograd.grad(
                    [results[position] for position in incoming],
                    [leaves[id(inputs[name])] for name in names],
                    list(incoming.values()),
                    allow_unused=True,
                )
                with self._aside():
                    for name, gradient in zip(names, found, strict=True):
                        if gradient is not None:
                            seen.values[GRADIENT + name] = self._kept(gradient)
        return seen

    def _forward(
        self,
        results: list[torch.Tensor],
        inputs: dict[str, torch.Tensor],
        before: dict[str, torch.Tensor],
    ) -> Seen:
        """This comes before the backward, which may use any of that memory for gradients."""
        names = [f"result {n}" for n in range(1, len(results) + 1)]
        seen = Seen(results=["the result"] if len(results) == 1 else names)
        seen.values.update(zip(seen.results, map(self._kept, results), strict=True))
        memories = {_memory(result) for result in results}
        for name, old in before.items():
            now = seen.values[name + AFTER] = _copy(inputs[name])
            if old.shape != now.shape or not ((old == now) | (old != old) & (now != now)).all():
                seen.written.add(name + AFTER)
            if _memory(inputs[name]) in memories:
                seen.returned.add(name + AFTER)
        return seen

    def _incoming(
        self, results: list[torch.Tensor], seen: Seen, change: Change | None, like: Results | None
    ) -> dict[int, torch.Tensor]:
        incoming = {}
        for position, result in enumerate(results):
            own = result.shape, result.dtype
            shape, dtype = own if like is None else like.get(position, (None, None))
            if result.requires_grad and shape == result.shape:
                seen.differentiated[position] = own
                torch.manual_seed(position)
                model = torch.empty((), dtype=dtype, device=result.device).expand(shape)
                gradient = self._module.fuzz_gradient(model)
                incoming[position] = change(gradient) if change else gradient
        return incoming

    def _aside(self) -> Context:
        """Modes are for the function alone, but huge tensors need theirs throughout."""
        return contextlib.nullcontext() if self._keep else _disable_current_modes()

    def _kept(self, tensor: torch.Tensor) -> torch.Tensor:
        return self._keep(tensor.detach()) if self._keep else _copy(tensor)


def _named(arguments: Sequence[Any], keywords: Mapping[str, Any]) -> dict[str, Any]:
    leaves = tree_leaves((list(arguments), dict(keywords)))
    return {f"input {number}": leaf for number, leaf in enumerate(leaves, 1)}


def _tensors(returned: Any) -> list[torch.Tensor]:
    """The tensors and the numbers in what a function returned."""
    leaves = tree_leaves(returned)
    return [torch.as_tensor(v) for v in leaves if isinstance(v, torch.Tensor | int | float)]


def _copy(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.detach().to_dense().to("cpu", copy=True).contiguous()


def _memory(tensor: torch.Tensor) -> int | None:
    return tensor.untyped_storage().data_ptr() if tensor.layout == torch.strided else None


@contextlib.contextmanager
def _within(contexts: Sequence[Context]) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for context in contexts:
            stack.enter_context(context)
        yield
