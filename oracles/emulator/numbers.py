"""TTIR's element types, held in NumPy arrays.

Integers are held signed, and read as unsigned where an operation says so. bf16 and fp8 are held
in float32 and rounded after every operation.
"""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from oracles.emulator.errors import EmulatorLimit

Array = NDArray[Any]

_FP8 = {"f8E4M3FN": torch.float8_e4m3fn, "f8E5M2": torch.float8_e5m2}
_BITS: dict[str, Any] = {"bf16": np.uint16} | dict.fromkeys(_FP8, np.uint8)
"""The types that NumPy lacks, and what holds their bits in memory."""
_HELD: dict[str, Any] = {"i1": np.bool_} | dict.fromkeys(_BITS, np.float32)
_HELD |= {f"f{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)}
_HELD |= {f"{s}i{bits}": np.dtype(f"int{bits}") for s in ("", "s", "u") for bits in (8, 16, 32, 64)}


def held_dtype(element: str) -> "np.dtype[Any]":
    """The NumPy type that holds values of a TTIR element type."""
    if element not in _HELD:
        raise EmulatorLimit(f"the element type {element} is not emulated")
    return np.dtype(_HELD[element])  # type: ignore[no-any-return]


def stored_dtype(element: str) -> "np.dtype[Any]":
    """The NumPy type that has the width of an element in memory."""
    return np.dtype(_BITS[element]) if element in _BITS else held_dtype(element)


def convert(value: Any, element: str) -> Array:
    """`value` as an array of the element type, wrapped or rounded to nearest."""
    held = np.asarray(value).astype(held_dtype(element), copy=False)
    return from_stored(to_stored(held, element), element) if element in _BITS else held


def narrow(value: Array, element: str, *, toward_zero: bool) -> Array:
    """Floats in another format, as NVIDIA hardware converts them: fp8 clamps to finite values."""
    if element in _FP8:
        largest = torch.finfo(_FP8[element]).max
        value = np.clip(value, -largest, largest)
    nearest = convert(value, element)
    if not toward_zero:
        return nearest
    bits = unsigned(to_stored(nearest, element))
    return from_stored(bits - (np.abs(nearest) > np.abs(value)).astype(bits.dtype), element)


def to_stored(value: Array, element: str) -> Array:
    """The values as memory holds them."""
    if element in _FP8:
        return np.asarray(torch.from_numpy(np.array(value)).to(_FP8[element]).view(torch.uint8))
    if element != "bf16":
        return value
    bits = np.asarray(value).view(np.uint32).astype(np.uint64)
    rounded = (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16
    return np.where(np.isnan(value), 0x7FC0, rounded).astype(np.uint16)


def from_stored(stored: Array, element: str) -> Array:
    """The values that these bits stand for."""
    if element in _FP8:
        return np.asarray(torch.from_numpy(np.array(stored)).view(_FP8[element]).float())
    if element != "bf16":
        return np.asarray(stored).view(held_dtype(element))
    return np.asarray(np.asarray(stored).astype(np.uint32) << np.uint32(16)).view(np.float32)


def unsigned(value: Array) -> Array:
    """The same bits, read without a sign."""
    return np.asarray(value).view(f"uint{8 * value.dtype.itemsize}")


def signed(value: Array) -> Array:
    """The same bits, read with a sign: a true i1 is -1."""
    return np.asarray(-value.astype(np.int8)) if value.dtype == np.bool_ else value


def saturate(value: Array, element: str, *, sign: bool) -> Array:
    """Floats truncated to integers as NVIDIA hardware does it: NaN is 0, and overflow clamps."""
    if element == "i1":
        return np.asarray(value != 0)
    bits = 8 * held_dtype(element).itemsize
    kind = np.dtype(f"{'' if sign else 'u'}int{max(bits, 32)}")
    limits = np.iinfo(kind)
    wide = np.nan_to_num(np.asarray(value, np.float64), nan=0.0)
    inside = np.clip(wide, limits.min, np.nextafter(limits.max + 1.0, 0)).astype(kind)
    return convert(np.where(wide >= limits.max, kind.type(limits.max), inside), element)


def literal(text: str, element: str) -> Array:
    """The value of a printed constant. Floats that need it are printed as their bits."""
    if text in ("true", "false"):
        return np.asarray(text == "true")
    if text.startswith("0x"):
        width = 8 * stored_dtype(element).itemsize
        return from_stored(np.asarray(int(text, 16), f"uint{width}"), element)
    return convert(float(text) if "f" in element else int(text), element)
