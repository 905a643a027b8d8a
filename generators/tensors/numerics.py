"""Measures real tensors, and finds out by experiment whether rounding could upset a line."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from generators.builder import require
from generators.values import SIGNIFICAND

Run = Callable[[dict[str, torch.Tensor]], list[torch.Tensor]]
"""Runs a line with some of its operands replaced."""

_FINEST_BIT = 12
_EXACT_WIDTH = {"bfloat16": 7, "float16": 9, "float32": 17, "float64": 17}
"""Results with at most this many bits count as exact. The rest is room for partial sums."""
_WIDER = {"bfloat16": torch.float64, "float16": torch.float64}
_WIDER |= dict.fromkeys(("int8", "uint8", "int16"), torch.int64)
_SMALLEST_NUDGE = 2.0**-13


@dataclass(frozen=True)
class Elements:
    bound: float
    bits: int | None
    """None if they have too many bits to be sure that none was lost."""
    finite: bool
    constant: bool


def dtype_of(tensor: torch.Tensor) -> str:
    return str(tensor.dtype).removeprefix("torch.")


def precision_of(dtype: str) -> float:
    return 2.0 ** -SIGNIFICAND[dtype] if dtype in SIGNIFICAND else 0.0


def measure(tensors: Sequence[torch.Tensor]) -> Elements:
    """What is true of a value's elements on every call."""
    everything = np.concatenate([_numbers(tensor) for tensor in tensors])
    numbers = everything[np.isfinite(everything)]
    finite = numbers.size == everything.size
    if not numbers.size:
        return Elements(0.0, 0, finite, constant=True)
    low, high = float(numbers.min()), float(numbers.max())
    bound = max(-low, high)
    constant = high - low <= bound / 1024 and (everything.size > len(tensors) or not bound)
    scaled, bits = numbers * 2**_FINEST_BIT, None
    if bound < 2**40 and np.array_equal(scaled, whole := scaled.astype(np.int64)):
        present = int(np.bitwise_or.reduce(whole)) | 2**_FINEST_BIT
        bits = _FINEST_BIT + 1 - (present & -present).bit_length()
        if bound * 2**bits > 2 ** _EXACT_WIDTH.get(dtype_of(tensors[0]), 64):
            bits = None
    return Elements(bound, bits, finite, constant)


def loses_bits(run: Run, operands: dict[str, torch.Tensor], results: list[torch.Tensor]) -> bool:
    """Whether narrow dtypes make a difference, by rounding or by overflow."""
    narrow = {name: t for name, t in operands.items() if dtype_of(t) in _WIDER}
    if not narrow:
        return False
    wide = run({name: t.detach().to(_WIDER[dtype_of(t)]) for name, t in narrow.items()})
    pairs = zip(results, wide, strict=True)
    return not all(np.array_equal(_numbers(a), _numbers(b), equal_nan=True) for a, b in pairs)


def magnification(
    run: Run, operands: dict[str, torch.Tensor], precision: float, differentiated: Sequence[str]
) -> float:
    """How much a line magnifies a small error in these operands.

    Each element is pushed a little one way, and then the other. A jump or a tie within reach of
    rounding lies between the two runs, and shows as a large change. So does a kink, in the
    gradients of the `differentiated` operands, and that raises `Unsuitable`.
    """
    step = max(_SMALLEST_NUDGE, 4 * precision)
    generator = torch.Generator().manual_seed(0)
    nudges = {name: _noise(t, generator) * (step * _scale(t)) for name, t in operands.items()}
    outcomes = []
    for sign in (1, -1):
        nudged = {name: t.detach().add(nudges[name], alpha=sign) for name, t in operands.items()}
        leaves = [nudged[name].requires_grad_() for name in differentiated]
        results = run(nudged)
        outcomes.append((results, gradients(results, leaves)))
    (up, up_gradients), (down, down_gradients) = outcomes
    require(_change(up_gradients, down_gradients) <= min(0.25, 100 * step))
    return _change(up, down) / (2 * step)


def gradients(
    results: Sequence[torch.Tensor], leaves: Sequence[torch.Tensor]
) -> list[torch.Tensor]:
    """The gradients that reach the leaves from the results, each element weighted differently."""
    results = [result for result in results if result.requires_grad]
    if not results or not leaves:
        return []
    weights = _weights(results)
    found = torch.autograd.grad(results, leaves, weights, retain_graph=True, allow_unused=True)
    return [gradient for gradient in found if gradient is not None]


def run_backward(results: Sequence[torch.Tensor]) -> None:
    """Have autograd raise if anything that it saved has been written to. No `.grad` changes.

    `gradients` would not do: it skips the nodes that lead to none of its leaves.
    """
    results = [result for result in results if result.grad_fn]
    nodes, seen = {result.grad_fn for result in results}, set[Any]()
    while nodes := {after for node in nodes if node for after, _ in node.next_functions} - seen:
        seen |= nodes
    before = {node.variable: node.variable.grad for node in seen if hasattr(node, "variable")}
    try:
        for leaf in before:
            leaf.grad = None
        torch.autograd.backward(results, _weights(results), retain_graph=True)
    finally:
        for leaf, gradient in before.items():
            leaf.grad = gradient


def _weights(results: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    """Gradients for a backward pass to start from. Raises `Unsuitable` if none may be run."""
    require(not any(_kills_eager(result.grad_fn) for result in results))
    generator = torch.Generator().manual_seed(1)
    return [_noise(result, generator) for result in results]


def _kills_eager(node: Any) -> bool:
    """Torch 2.11 segfaults on the CPU if only a channels-last group norm's weights are trained."""
    is_group_norm = node is not None and node.name() == "NativeGroupNormBackward0"
    return is_group_norm and node.next_functions[0][0] is None


def overlaps_itself(tensor: torch.Tensor) -> bool:
    """Whether two elements may have one address."""
    reach = 0
    for stride, size in sorted(zip(tensor.stride(), tensor.shape, strict=True)):
        if size > 1 and stride <= reach:
            return True
        reach += stride * max(size - 1, 0)
    return False


def _numbers(tensor: torch.Tensor) -> "np.typing.NDArray[np.float64]":
    numbers: np.typing.NDArray[np.float64] = tensor.double().numpy(force=True).ravel()
    return numbers


def _noise(like: torch.Tensor, generator: torch.Generator) -> torch.Tensor:
    """Magnitudes from 1/2 to 1, of either sign."""
    noise = torch.rand(like.shape, generator=generator) - 0.5
    return noise.add_(noise.sign(), alpha=0.5).to(like.dtype)


def _scale(tensor: torch.Tensor) -> float:
    numbers = _numbers(tensor)
    return float(np.abs(numbers[np.isfinite(numbers)]).max(initial=0.0))


def _change(one: Sequence[torch.Tensor], other: Sequence[torch.Tensor]) -> float:
    """The largest difference, relative to the largest element. Infinite if an integer differs."""
    largest = 0.0
    for a, b in zip(one, other, strict=True):
        first, second = _numbers(a), _numbers(b)
        rounded = np.isfinite(first) & a.is_floating_point()
        if a.shape != b.shape or not np.array_equal(
            first[~rounded], second[~rounded], equal_nan=True
        ):
            return math.inf
        if gap := float(np.abs(first[rounded] - second[rounded]).max(initial=0.0)):
            scale = float(np.abs(first[rounded]).max())
            largest = max(largest, gap / scale if scale and math.isfinite(gap) else math.inf)
    return largest
