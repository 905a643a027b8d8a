"""Runs a reference in more precision than its inputs have, or in as little as a kernel may keep.

Uses `TorchDispatchMode`, `decomposition_table` and `torch.utils._pytree` (torch 2.9 to 2.16).
"""

import re
from typing import Any

import torch
from torch._decomp import decomposition_table
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

from oracles.judge.regions import EagerMode, draws_numbers, is_plain, name_of
from oracles.judge.rounding import Rounding

FLOATS = torch.bfloat16, torch.float16, torch.float32, torch.float64
"""The least precise first."""
_NUDGES = {torch.float32: 2.0**-18, torch.float64: 2.0**-47}
"""32 units: about what adding up some thousand terms one by one does to each."""
_TF32_NUDGE = 2.0**-10
_NEARLY = 2.0**-16
_ACCUMULATES = re.compile(r"sum|mean|mm$|^mv$|conv|norm|_backward|index_(add|put)|scatter")
_FUSED = re.compile(r"softmax|_norm|_backward")


class Widened(EagerMode):
    """Keeps all floats in one dtype at least, also where the code asks for a narrower one."""

    def __init__(self, dtype: torch.dtype) -> None:
        super().__init__()
        self._dtype, self._narrower = dtype, FLOATS[: FLOATS.index(dtype)]

    def widened(self, value: Any) -> Any:
        if isinstance(value, torch.Tensor):
            return value.to(self._dtype) if value.dtype in self._narrower else value
        return self._dtype if isinstance(value, torch.dtype) and value in self._narrower else value

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        is_own = op is torch.ops.aten.view.dtype and args[0].dtype is self._dtype
        if is_own and args[1].itemsize != self._dtype.itemsize:
            raise TypeError("the bits of a widened float mean something else")
        if getattr(op, "is_view", True) or op._schema.is_mutable:
            return op(*args, **kwargs or {})
        args, kwargs = tree_map(self.widened, (args, kwargs or {}))
        return tree_map(self.widened, op(*args, **kwargs))


class RoundedOnce(EagerMode):
    """Keeps every dtype, but has each operator work in float64 and round only its results."""

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        result = op(*args, **kwargs)
        if op.namespace != "aten" or op.is_view or op._schema.is_mutable:
            return result
        if _ACCUMULATES.search(name_of(op)) and not draws_numbers(op, args, kwargs):
            args, kwargs = tree_map(Widened(torch.float64).widened, (args, kwargs))
            for part, exact in zip(*map(tree_leaves, (result, op(*args, **kwargs))), strict=True):
                if is_plain(part) and part.dtype in FLOATS:
                    part.copy_(exact)
        return result


class Coarse(Rounding):
    """A run in float32 in which each operator's result keeps only the digits of a half type.

    A correct kernel may hold any such result in the dtype of its inputs. It may not do that with
    the partial sums within an operator, nor let a value overflow that the reference keeps finite.
    """

    def __init__(self, run: int, least: torch.dtype, tf32: bool) -> None:
        super().__init__(run)
        self.moved = True  # its inputs do
        self._run, self._least, self._tf32 = run, least, tf32
        self._is_within = False

    def nudged(self, tensor: torch.Tensor) -> torch.Tensor:
        """An input with each element moved a little, which also breaks its ties."""
        if tensor.dtype not in FLOATS:
            return tensor.contiguous()
        step = _NUDGES.get(tensor.dtype, torch.finfo(tensor.dtype).eps)
        step = max(step, _TF32_NUDGE * self._tf32)
        shifts = self._shifts(torch.ones_like(tensor, dtype=torch.bool))
        return (tensor.double() * (1 + step * shifts)).to(tensor.dtype).contiguous()

    def run(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        least = torch.float16 if self._tf32 and self._least.itemsize > 2 else self._least
        if least.itemsize == 2 and (stepwise := self._in_steps(op, args, kwargs)) is not None:
            return stepwise
        result = super().run(op, args, kwargs)
        reshapes = getattr(op, "is_view", True) or name_of(op) == "_unsafe_view"
        for part in tree_leaves(result) if least.itemsize == 2 and not reshapes else ():
            if is_plain(part) and part.dtype is torch.float32:
                part.copy_(self._shortened(part.double(), torch.finfo(least)))
        return result

    def _in_steps(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """The result of a fused operator from its decomposition, so that each step can round."""
        steps = decomposition_table.get(op) if _FUSED.search(name_of(op)) else None
        if steps is None or self._is_within or op._schema.is_mutable:
            return None
        self._is_within = True
        try:
            with self:
                result = steps(*args, **kwargs)
        finally:
            self._is_within = False
        if result is NotImplemented:
            return None
        return tree_map_only(torch.Tensor, torch.Tensor.contiguous, result)

    def _shortened(self, values: torch.Tensor, limits: torch.finfo) -> torch.Tensor:
        """Each goes up or down to a neighbour in the half type, unless it all but is one."""
        magnitude = values.abs().log2().floor().exp2().clamp(min=limits.tiny)
        steps = values / (spacing := magnitude * limits.eps)
        up = self._ways(values * (1 + self._run / 64)) > 0  # unrelated to any other run's way
        moved = torch.where(up, steps.ceil(), steps.floor()) * spacing
        stays = (steps - steps.round()).abs() <= steps.abs() * _NEARLY
        return torch.where(stays | ~moved.isfinite(), values, moved)
