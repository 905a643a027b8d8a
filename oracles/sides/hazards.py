"""Finds what, in an eager run, would let a correct compiler give another result.

Uses operators' schemas (torch 2.9 to 2.16).
"""

from collections.abc import Callable
from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.weak import WeakIdKeyDictionary

from oracles.judge.regions import (
    RegionMode,
    draws_numbers,
    is_plain,
    name_of,
    named_arguments,
    overlap_in_part,
    overlaps_itself,
    written_arguments,
)
from oracles.judge.unspecified import is_unsorted, written_places

_JUMPS = {
    *"floor ceil round trunc frac sign sgn signbit fmod remainder floor_divide heaviside".split(),
    *"threshold hardshrink frexp nextafter bucketize searchsorted copysign atan2".split(),
}
"""Beside these, every operator jumps that makes integers or booleans of floats."""
_NO_JUMPS = {"isnan", "isinf", "isfinite", "zeros_like", "ones_like", "full_like", "empty_like"}
_NO_JUMPS |= {"new_zeros", "new_ones", "new_full", "new_empty", "native_dropout"}
_LARGEST = 2.0**24
_MOST_ELEMENTS = 1 << 23
_GRID = 4096
"""A float is taken to be free of rounding if it is a multiple of one over this."""


class Hazards(RegionMode):
    """Collects each as `KIND in OPERATOR`."""

    def __init__(self, *, checks_custom_operators: bool) -> None:
        super().__init__()
        self.found: set[str] = set()
        self.entries = 0
        """How many outermost calls of compiled callables have begun."""
        self.allocated: list[torch.Tensor] = []
        """What `torch.empty` and its like have made."""
        self._checks_custom_operators = checks_custom_operators
        self._rounded = WeakIdKeyDictionary()
        """By storage."""
        self._overlapping = WeakIdKeyDictionary()
        """The views of tensors that overlap themselves."""

    @property
    def inside(self) -> bool:
        return self._depth > 0

    def _step(self, inwards: int) -> None:
        self.entries += inwards > 0 and not self._depth
        super()._step(inwards)

    def run(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if not hasattr(op, "_schema"):  # control flow
            return op(*args, **kwargs)
        given, name = named_arguments(op, args, kwargs), name_of(op)
        operands = list(filter(is_plain, tree_leaves((args, kwargs))))
        written = list(filter(is_plain, tree_leaves(list(map(given.get, written_arguments(op))))))
        result = op(*args, **kwargs)
        results = list(filter(is_plain, tree_leaves(result)))
        if any(tensor.numel() > _MOST_ELEMENTS for tensor in results):
            raise MemoryError("too large to rehearse")
        if "empty" in name:
            self.allocated += results
            return result
        if op.is_view:
            if any(map(self._overlaps, operands)):
                self._overlapping.update(dict.fromkeys(results, True))
            return result
        floats = [tensor for tensor in results if tensor.is_floating_point()]
        rounded = any(tensor.untyped_storage() in self._rounded for tensor in operands)
        jumps = name in _JUMPS or given.get("rounding_mode") or len(floats) < len(results)
        custom = op.namespace not in ("aten", "prims") and self._checks_custom_operators
        hazards = {
            "a write to overlapping memory": any(self._is_unsafe(t, operands) for t in written),
            "repeated indices": _repeats(name, given),
            "an unsorted sequence": is_unsorted(name, given),
            "a jump at a rounded number": rounded and jumps and name not in _NO_JUMPS,
            "a number that is not finite": not all(t.isfinite().all() for t in floats),
            "a huge number": any(map(_is_huge, results)),
            "narrow integers": any(_is_narrow(t) for t in results) and name != "_to_copy",
            "a wrong fake": custom and not _agrees_with_fake(op, args, kwargs, result),
        }
        self.found.update(f"{kind} in {name}" for kind, holds in hazards.items() if holds)
        if rounded or draws_numbers(op, args, kwargs) or _may_round(floats, operands):
            self._rounded.update({tensor.untyped_storage(): True for tensor in floats})
        return result

    def _overlaps(self, tensor: torch.Tensor) -> bool:
        return overlaps_itself(tensor) or tensor in self._overlapping

    def _is_unsafe(self, target: torch.Tensor, operands: list[torch.Tensor]) -> bool:
        """Whether the order in which its elements are written could matter."""
        return self._overlaps(target) or any(overlap_in_part(t, target) for t in operands)


def new_hazards(sound: Callable[[], object], varied: Callable[[], object]) -> set[str]:
    """Those of a varied computation that a sound one lacks. One step has no narrow integers."""
    found = []
    for compute in (sound, varied):
        with Hazards(checks_custom_operators=False) as mode:
            mode.compile(compute)()
        found.append({hazard for hazard in mode.found if not hazard.startswith("narrow")})
    return found[1] - found[0]


def _repeats(name: str, given: dict[str, Any]) -> bool:
    """Whether a write that does not accumulate has two values for one place."""
    if name == "max_unpool2d":
        return bool(given["indices"].flatten(-2).sort().values.diff().eq(0).any())
    if "index_put" in name and given["values"].numel() == 1:
        return False
    written = written_places(name, given)
    return written is not None and written[0].unique().numel() < written[0].numel()


def _is_huge(tensor: torch.Tensor) -> bool:
    if tensor.is_complex() or tensor.dtype is torch.bool:
        return False
    return bool(tensor.double().nan_to_num(0, 0, 0).abs().max() > _LARGEST)


def _is_narrow(tensor: torch.Tensor) -> bool:
    """They wrap round at each step in eager mode, and need not within a kernel."""
    return tensor.dtype in (torch.int8, torch.uint8, torch.int16)


def _may_round(results: list[torch.Tensor], operands: list[torch.Tensor]) -> bool:
    """Half types have so few bits that only a result which has some to spare is surely exact."""
    for tensor in results:
        numbers = tensor.double().nan_to_num(0, 0, 0)
        if tensor.element_size() <= 2:
            spare = numbers.frexp().mantissa * (32 if tensor.dtype is torch.bfloat16 else 256)
            if operands and spare.frac().any():
                return True
        if (numbers * _GRID).frac().any():
            return True
    return False


def _agrees_with_fake(op: Any, args: tuple[Any, ...], kwargs: dict[str, Any], result: Any) -> bool:
    """The compiler believes what a custom operator's fake says of its results."""

    def like(tensor: torch.Tensor) -> torch.Tensor:
        return torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device="meta")

    def outline(value: Any) -> list[Any]:
        tensors = [leaf for leaf in tree_leaves(value) if isinstance(leaf, torch.Tensor)]
        return [(tensor.shape, tensor.stride(), tensor.dtype) for tensor in tensors]

    try:
        args, kwargs = tree_map_only(torch.Tensor, like, (args, kwargs))
        return outline(op(*args, **kwargs)) == outline(result)
    except Exception:
        return False
