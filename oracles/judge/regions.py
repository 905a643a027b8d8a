"""Lets an eager run alter just the operators that the compiler would have been given.

Uses `TorchDispatchMode`, `_current_graph_task_id` and `py_kernels` (torch 2.9 to 2.16).
"""

import contextlib
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any

import torch
from torch._C import _SetExcludeDispatchKeyGuard
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from oracles.judge import threads
from oracles.judge.calls import watching
from oracles.judge.facts import addresses_of, overlap


class EagerMode(TorchDispatchMode):  # type: ignore[misc]
    """A mode for eager runs, in which `torch.cond` and its like may still compile their bodies."""

    supports_higher_order_operators = True

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        """Otherwise Dynamo would skip such a function of torch, in all later cases too."""
        return True

    @contextlib.contextmanager
    def in_all_threads(self) -> Iterator[None]:
        """Enter the mode here, and in each thread that is started meanwhile."""
        with self, threads.prepared_by(lambda: torch._C._push_on_torch_dispatch_stack(self)):
            yield


class RegionMode(EagerMode):
    """Sends operators to `run` while a compiled callable or a backward pass is running.

    All else is the same code on both sides, and is left alone.
    """

    def __init__(self) -> None:
        super().__init__()
        self._depth = 0
        self.attended = False
        """Whether it has met flex attention."""

    def run(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """The result of an operator on plain tensors."""
        raise NotImplementedError

    @property
    def compile(self) -> Callable[..., Any]:
        """Stands in for `torch.compile`, and only marks the calls of what it is given."""
        return watching(lambda: self._step(1), lambda call: self._step(-1))

    def _step(self, inwards: int) -> None:
        self._depth += inwards

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if _is_tracing():  # as eager flex attention is for its `score_mod`, and DTensor for shapes
            return op(*args, **kwargs or {})
        if any(kind.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__ for kind in types):
            return NotImplemented  # the subclass goes first, and its plain operations come here
        if not self._depth and torch._C._current_graph_task_id() == -1:
            return op(*args, **kwargs or {})
        if "c10d" in op.namespace:  # another thread may still be writing a collective's result
            return op(*args, **kwargs or {})
        if op.namespace == "higher_order" and op.name().startswith("flex_attention"):
            self.attended = True
            return self.attend(op, args, kwargs or {})
        if op.namespace == "higher_order":  # as in `cond`, whose branches would run unseen
            args = tuple(self._seen(part) if _is_body(part) else part for part in args)
            return op(*args, **kwargs or {})
        if any(map(is_huge, tree_leaves((args, kwargs)))):
            return op(*args, **kwargs or {})
        return self.run(op, args, kwargs or {})

    def attend(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Flex attention, forward or backward, as the products and sums that eager makes of it."""
        keys = torch._C.DispatchKey
        # Autograd's keys are those at which `to` and `matmul` fall apart into plain operators.
        with self, torch.no_grad(), _SetExcludeDispatchKeyGuard(keys.AutogradFunctionality, False):
            return op.py_kernels[keys.CompositeExplicitAutograd](*args, **kwargs)

    def _seen(self, body: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            with self:
                return body(*args, **kwargs)

        return call


def _is_tracing() -> bool:
    keys = torch._C._TorchDispatchModeKey
    return any(torch._C._get_dispatch_mode(key) is not None for key in (keys.FAKE, keys.PROXY))


def _is_body(value: Any) -> bool:
    return isinstance(value, (torch.fx.GraphModule, FunctionType))


def name_of(op: Any) -> str:
    """Such as `add`, for any overload of `add` or `add_`."""
    name: str = op.__name__
    return name.partition(".")[0].removesuffix("_")


def named_arguments(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    """An operator's arguments by their names, with the defaults filled in."""
    declared = op._schema.arguments
    defaults = {a.name: a.default_value for a in declared if a.has_default_value()}
    return defaults | dict(zip((a.name for a in declared), args, strict=False)) | kwargs


def written_arguments(op: Any) -> list[str]:
    """The names of the arguments that an operator's schema says it writes to."""
    return [a.name for a in op._schema.arguments if a.alias_info and a.alias_info.is_write]


def draws_numbers(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    """Whether this call is random. Attention and recurrent layers are so only with dropout."""
    if torch.Tag.nondeterministic_seeded not in getattr(op, "tags", ()):
        return False
    given = named_arguments(op, args, kwargs)
    return all(given.get(name, 1) != 0 for name in ("dropout_p", "dropout", "train", "training"))


def overlaps_itself(tensor: torch.Tensor) -> bool:
    """Whether two of its elements may lie in one place."""
    reach = 0
    for stride, size in sorted(zip(tensor.stride(), tensor.shape, strict=True)):
        if size > 1 and stride <= reach:
            return True
        reach += stride * (size - 1)
    return False


def overlap_in_part(one: torch.Tensor, other: torch.Tensor) -> bool:
    """Whether two tensors share elements, and these do not correspond one to one."""

    def places(tensor: torch.Tensor) -> object:
        steps = zip(tensor.shape, tensor.stride(), strict=True)
        return tensor.data_ptr(), [(size, stride) for size, stride in steps if size > 1]

    if one.untyped_storage() is not other.untyped_storage() or places(one) == places(other):
        return False
    return overlap(addresses_of(one), addresses_of(other))


def is_huge(value: Any) -> bool:
    """Whether it is a tensor of which no copy in float64, or list of its places, would fit."""
    return isinstance(value, torch.Tensor) and not value.is_nested and value.numel() >= 1 << 30


def is_plain(value: Any) -> bool:
    """Whether it is a tensor with elements in ordinary memory."""
    return (
        isinstance(value, torch.Tensor)
        and value.layout == torch.strided
        and not (value.is_meta or value.is_nested or value.is_quantized)
        and not value._is_zerotensor()  # forward-mode AD makes these
        and value.numel() > 0
    )
