"""What one launch can address: the storages of its tensor arguments, with every access checked."""

import ctypes
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from oracles.emulator.errors import EmulatorLimit, KernelFault, OutOfBounds
from oracles.emulator.numbers import Array, convert, from_stored, stored_dtype, to_stored, unsigned

# An address is a slot number above a byte offset. Slots lie so far apart that running off one
# tensor never lands in another.
_SLOT_BITS = 48

_ATOMICS: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "fadd": np.add,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "max": np.maximum,
    "min": np.minimum,
    "umax": lambda old, new: np.maximum(unsigned(old), unsigned(new)),
    "umin": lambda old, new: np.minimum(unsigned(old), unsigned(new)),
    "exch": lambda old, new: new,
    "cas": lambda old, expected, new: np.where(old == expected, new, old),
}


class Memory:
    """Loads, stores and atomics on blocks of addresses."""

    def __init__(self) -> None:
        self._slots: list[Array] = [np.zeros(0, np.uint8)]  # slot 0 is the null pointer

    def map(self, tensor: Any) -> Array:
        """Make a CPU tensor's storage addressable, and give the address of its first element."""
        if tensor is None:
            return np.asarray(0, np.int64)
        if not hasattr(tensor, "data_ptr"):
            if isinstance(tensor, int):
                raise EmulatorLimit("raw addresses as pointer arguments are not emulated")
            raise TypeError("Pointer argument must be either uint64 or have data_ptr method")
        if not hasattr(tensor, "untyped_storage"):
            tensor = tensor.base  # triton.reinterpret
        address, storage = tensor.data_ptr(), tensor.untyped_storage()
        size = storage.nbytes() if address else 0
        start = storage.data_ptr() if size else address
        self._slots.append(np.frombuffer((ctypes.c_uint8 * size).from_address(start), np.uint8))
        return np.asarray(((len(self._slots) - 1) << _SLOT_BITS) + address - start, np.int64)

    def load(self, element: str, addresses: Array, mask: Any = True, other: Any = 0) -> Array:
        """Read the unmasked addresses; the rest of the block is `other`."""
        result = convert(np.broadcast_to(other, addresses.shape), element).copy()
        for cells, indices, where in self._resolve(element, addresses, mask, "load"):
            result[where] = from_stored(cells[indices], element)
        return result

    def store(self, element: str, addresses: Array, values: Array, mask: Any = True) -> None:
        """Write to the unmasked addresses."""
        for cells, indices, where in self._resolve(element, addresses, mask, "store"):
            cells[indices] = to_stored(np.asarray(values)[where], element)

    def update(self, kind: str, element: str, addresses: Array, mask: Any, *values: Array) -> Array:
        """Apply an atomic operation at each unmasked address, and give what was there."""
        if kind not in _ATOMICS:
            raise EmulatorLimit(f"the atomic operation {kind} is not emulated")
        flat, operands = addresses.ravel(), [np.ravel(value) for value in values]
        before = convert(np.zeros(flat.shape), element)
        waiting = np.flatnonzero(np.broadcast_to(mask, addresses.shape))
        while waiting.size:  # lanes that share an address take turns
            first = np.unique(flat[waiting], return_index=True)[1]
            lanes, waiting = waiting[first], np.delete(waiting, first)
            before[lanes] = self.load(element, flat[lanes])
            after = _ATOMICS[kind](before[lanes], *(operand[lanes] for operand in operands))
            self.store(element, flat[lanes], convert(after, element))
        return before.reshape(addresses.shape)

    def _resolve(
        self, element: str, addresses: Array, mask: Any, access: str
    ) -> Iterator[tuple[Array, Array, Array]]:
        """For each storage touched: its cells, the indices into them, and the lanes concerned."""
        dtype, addresses = stored_dtype(element), np.asarray(addresses)
        slots = addresses >> _SLOT_BITS
        active = np.broadcast_to(mask, addresses.shape)
        touched = slots[active]
        alike = (touched == touched[:1]).all()
        for slot in touched[:1] if alike else np.unique(touched):
            where = active if alike else active & (slots == slot)
            indices, misaligned = np.divmod(addresses[where] - (slot << _SLOT_BITS), dtype.itemsize)
            raw = self._slots[slot if 0 <= slot < len(self._slots) else 0]
            count = raw.size // dtype.itemsize
            if indices.max() >= count or misaligned.any():
                raise OutOfBounds(access)
            yield raw[: count * dtype.itemsize].view(dtype), indices, where


@dataclass(frozen=True)
class Descriptor:
    """A TMA descriptor: a strided tensor that is read and written a block at a time."""

    base: Array
    shape: list[int]
    strides: list[int]
    padding: float

    def window(
        self, element: str, block: tuple[int, ...], corner: list[Array]
    ) -> tuple[Array, Array]:
        """The addresses of the block at `corner`, and which of them lie inside the tensor."""
        width = stored_dtype(element).itemsize
        if self.base % 16 or any(stride * width % 16 for stride in self.strides[:-1]):
            raise KernelFault("a tensor descriptor is not aligned to 16 bytes")
        addresses, inside = np.full(block, self.base), np.ones(block, np.bool_)
        for steps, start, size, stride in zip(
            np.indices(block), corner, self.shape, self.strides, strict=True
        ):
            position = steps + start
            addresses = addresses + position * stride * width
            inside = inside & (position >= 0) & (position < size)
        return addresses, inside
