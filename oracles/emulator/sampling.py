"""Emulates a launch of any size, by running just a few of its programs and of their loops' turns.

The values that come out mean nothing. The addresses do, and so do 32-bit numbers that wrap.
"""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from oracles.emulator.errors import EmulatorLimit
from oracles.emulator.ttir import Op

_LARGEST_GRID = 2**31 - 1, 65535, 65535
_IN_64_BITS: dict[str, Any] = {
    "arith.addi": np.add,
    "arith.subi": np.subtract,
    "arith.muli": np.multiply,
    "arith.shli": np.left_shift,
    "arith.trunci": np.asarray,
}


class Sampling:
    """Whether launches are sampled, and what the running program has done."""

    def __init__(self) -> None:
        self.is_on = False
        self.wrapped: Op | None = None
        """The program's first operation whose result did not fit into 32 bits."""

    @contextlib.contextmanager
    def installed(self) -> Iterator[None]:
        self.is_on = True
        try:
            yield
        finally:
            self.is_on, self.wrapped = False, None

    def programs(self, grid: tuple[int, int, int]) -> list[int]:
        """The numbers of the programs to run, with the last one along each axis."""
        if any(size > most for size, most in zip(grid, _LARGEST_GRID, strict=True)):
            raise EmulatorLimit(f"no GPU takes a grid of {grid}")
        places = itertools.product(*(self.few(range(size)) for size in grid))
        return sorted(x + grid[0] * (y + grid[1] * z) for x, y, z in places)

    def few(self, turns: range) -> Sequence[int]:
        """An offset that has wrapped twice is positive again, so the last one is not enough."""
        count = len(turns)
        return turns if count <= 4 else [turns[n] for n in (0, count * 3 // 7, count * 5 // 7, -1)]

    def note(self, op: Op, operands: list[Any], result: Any) -> None:
        if self.wrapped is None and op.name in _IN_64_BITS and result.dtype == np.int32:
            exact = _IN_64_BITS[op.name](*(np.asarray(part, np.int64) for part in operands))
            self.wrapped = op if (exact != result).any() else None


sampling = Sampling()
