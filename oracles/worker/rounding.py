"""Measures how far rounding alone can move the results of an eager run.

Uses `TorchDispatchMode` and `Tensor._is_zerotensor` (torch 2.9 to 2.16).
"""

import math
import re
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from oracles.worker.compare import Facts, widen

# These move or select values without rounding them.
_EXACT = {
    *("clone", "copy", "cat", "stack", "where", "index", "index_select", "gather", "flip", "roll"),
    *("full", "full_like", "new_full", "fill", "masked_fill", "scalar_tensor", "repeat", "neg"),
    *("abs", "relu", "clamp", "clamp_min", "clamp_max", "maximum", "minimum", "amax", "amin"),
    *("max", "min", "sort", "topk", "tril", "triu", "constant_pad_nd", "arange", "linspace"),
    *("zeros", "zeros_like", "ones", "ones_like", "lift_fresh", "rand", "randn", "_unsafe_view"),
}
# These add up terms that may cancel, so their error scales with their inputs.
_SUMS = {"sum", "mean", "cumsum", "mm", "bmm", "addmm", "mv", "dot", "convolution"}
# A fused multiply-add rounds one term and not the other, so even `t - t` need not be zero.
_FUSED = {"add", "sub", "rsub", "addcmul", "addcdiv", "lerp"}
# These are formulas whose steps cancel even on exact inputs, as `1 + erf(x)` does in `gelu`.
_FORMULAS = re.compile(
    r"^erf$|gelu|log_softmax|log(sum|add)exp|(layer|group|batch)_norm|^var|^std"
    r"|hard(swish|sigmoid)|(silu|mish|softmax|norm)_backward"
)
# Of those, these have a step near 1, however small their inputs are.
_THROUGH_ONE = {"erf", "logsumexp", "logaddexp", "_log_softmax"}
# Compiled code only approximates these, even where eager's result happens to be exact.
_APPROXIMATED = re.compile(
    r"div|mean|var|std|norm|sqrt|reciprocal|pow|exp|^_?log(?!ical)|softmax|sin|cos|tan|sigmoid|erf"
    r"|[gs]elu|silu|^elu|mish|softplus|hardswish|hypot|avg"
)
# The spacing of subnormal numbers, or their whole range where a GPU may flush them to zero.
_LEAST_STEP = {
    torch.float16: 2.0**-24,
    torch.bfloat16: 2.0**-126,
    torch.float32: 2.0**-126,
    torch.float64: 2.0**-1074,
}
_SPREAD_FACTOR = 8


class Rounding(TorchDispatchMode):  # type: ignore[misc]
    """Moves each rounded result by about one unit in its last place.

    How far the final results move is eager's own error. A float32 that ends in eight zero bits, or
    a float64 that fits a float32, was almost surely not rounded. It stays, unless compiled code
    approximates it or rounded terms went into it.
    """

    supports_higher_order_operators = True

    def __init__(self, seed: int) -> None:
        super().__init__()
        self._seed = seed
        self._generator = torch.Generator().manual_seed(seed)

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if any(kind.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__ for kind in types):
            return NotImplemented  # the subclass goes first, and its plain operations come here
        name, kwargs = op.__name__.partition(".")[0].removesuffix("_"), kwargs or {}
        operands = [*args, *(value for key, value in kwargs.items() if key != "out")]
        cancelling = _cancelling(op, name, operands)  # before an operand is written in place
        result = op(*args, **kwargs)
        if name in _EXACT or "empty" in name or getattr(op, "is_view", True):
            return result
        for index, part in enumerate(result if isinstance(result, (tuple, list)) else [result]):
            if not _is_float(part) or (name == "_to_copy" and _widens(args[0], part)):
                continue
            size = part.abs().double()
            approximated = _is_approximated(name, args, kwargs)
            rounded = _was_rounded(part) | (approximated or _rounds_a_number(operands, part.dtype))
            if name in _SUMS or "norm" in name or "softmax" in name:
                for tensor in filter(_is_float, args):
                    if (inexact := _was_rounded(tensor) & tensor.isfinite()).any():
                        size, rounded = size + tensor[inexact].abs().max(), part.isfinite()
            # Not a whole unit, which could exactly undo the move of an operand.
            size = torch.where(rounded, size, 0.0) + (0.0 if index else 1.4 * cancelling)
            self._nudge(part, torch.where(size.isfinite() & part.isfinite(), size, 0.0))
        return result

    def _nudge(self, tensor: torch.Tensor, size: torch.Tensor) -> None:
        signs = torch.randint(2, tensor.shape, generator=self._generator, device="cpu") * 2 - 1
        if self._seed < 2:  # all down, then all up: these cross every threshold that is near
            signs.fill_(self._seed * 2 - 1)
        step = (size * torch.finfo(tensor.dtype).eps).clamp(min=_LEAST_STEP[tensor.dtype])
        moved = tensor.double() + signs.to(tensor.device) * step
        tensor.copy_(torch.where(size > 0, moved.to(tensor.dtype), tensor))


def _is_float(value: Any) -> bool:
    return (
        isinstance(value, torch.Tensor)
        and value.dtype in _LEAST_STEP
        and value.layout == torch.strided
        and not value.is_meta
        and not value._is_zerotensor()  # forward-mode AD makes these, and they have no memory
        and value.numel() > 0
    )


def _widens(source: Any, result: torch.Tensor) -> bool:
    return _is_float(source) and (source.itemsize < result.itemsize or source.dtype == result.dtype)


def _is_approximated(name: str, args: Any, kwargs: dict[str, Any]) -> bool:
    if name == "floor_divide" or kwargs.get("rounding_mode"):
        return False
    if name in ("div", "pow") and isinstance(args[1], int | float):
        return abs(math.frexp(args[1])[0]) != 0.5 or (name == "pow" and args[1] < 1)
    return bool(_APPROXIMATED.search(name))


def _was_rounded(tensor: torch.Tensor) -> torch.Tensor:
    if tensor.itemsize == 2:  # too few bits to tell, but small whole numbers are safe
        return (tensor != tensor.round()) | (tensor.abs() > 64)
    huge = tensor.abs() * torch.finfo(tensor.dtype).eps > 1
    if tensor.itemsize == 8:  # the square of 1 + 2**-35 is rounded, though it ends in zeros
        return (tensor.float() != tensor) | huge
    return (tensor.view(torch.int32) & 0xFF != 0) | huge


def _rounds_a_number(operands: list[Any], dtype: torch.dtype) -> bool:
    """A result may look exact all the same, as `3 * (1 / 3)` does."""
    numbers = [operand for operand in operands if isinstance(operand, float)]
    given = torch.tensor(numbers, dtype=torch.float64, device="cpu")
    return bool((given.isfinite() & ((given.to(dtype) != given) | _was_rounded(given))).any())


def _cancelling(op: Any, name: str, operands: list[Any]) -> torch.Tensor | float:
    """How large the rounded terms are that may cancel inside an operator: as its first operand."""
    if not ((name in _FUSED or _FORMULAS.search(name)) and operands and _is_float(operands[0])):
        return 0.0
    size = operands[0].abs().double().nan_to_num(0.0, 0.0)
    if name in _THROUGH_ONE:
        size = size.clamp(min=1)
    if name not in _FUSED:
        return size if torch.Tag.pointwise in op.tags else size.max()
    rounded: Any = _rounds_a_number(operands, operands[0].dtype)
    for tensor in filter(_is_float, operands):
        rounded = _was_rounded(tensor) | rounded
    return size * rounded


def slack(eager: Facts, perturbed: list[Facts]) -> Facts:
    """How far each element may move, given how far rounding alone moved it."""
    allowed: Facts = {}
    for key, values in eager.items():
        if key[1] != "values":
            continue
        wide = widen(values)
        spread = torch.zeros_like(wide)
        for other in (facts.get(key) for facts in perturbed):
            if other is not None and other.shape == values.shape:
                moved = widen(other)
                same = (moved == wide) | (moved.isnan() & wide.isnan())
                distance = (moved - wide).abs().nan_to_num(torch.inf, torch.inf)
                spread = torch.maximum(spread, torch.where(same, 0.0, distance))
        allowed[key] = spread * _SPREAD_FACTOR
    return allowed
