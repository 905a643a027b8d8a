"""A patch that makes the emulated device round more as a GPU does, to try the oracles' allowance.

It fuses multiplications into sums, approximates float32 division and the transcendental functions,
and flushes subnormal results. Nothing is wrong with any of that, so a regression is suspect:

    python -m fuzz --device emulated --patch benchmarks/gpu_rounding.py --against stock \\
        --focus tensors,item --backend inductor --fail-on regression
"""

import collections
import re
from typing import Any

import numpy as np

from oracles.emulator import arithmetic
from oracles.emulator.libdevice import Function
from oracles.emulator.numbers import Array
from oracles.emulator.ttir import Op

_APPROXIMATED = r"(math\.|__nv_)(r?sqrt|exp|log|pow|tanh|erf|sin|cos)"
_products: collections.deque[tuple[Array, Array]] = collections.deque(maxlen=32)
"""The latest products, as rounded and with more bits."""


def _multiply(a: Array, b: Array) -> Array:
    rounded = np.asarray(a * b)
    _products.append((rounded, np.asarray(a, np.longdouble) * b))
    return rounded


def _fused(function: Function) -> Function:
    def combine(a: Array, b: Array) -> Any:
        for rounded, wide in _products:
            if (rounded is a or rounded is b) and np.isfinite(rounded).all():
                return function(wide, b) if rounded is a else function(a, wide)
        return function(a, b)

    return combine


def _divide(a: Array, b: Array) -> Any:
    return a * (1 / b) if a.dtype == np.float32 else a / b


def _build(op: Op) -> Function:
    function = _stock(op)
    if not (re.search(_APPROXIMATED, f"{op.name} {op.text}") and op.result.element == "f32"):
        return function

    def approximated(*values: Array) -> Any:
        exact = function(*values)
        moved = np.where(np.isfinite(exact), np.nextafter(exact, 2 * exact), exact)
        return np.where(np.abs(exact) < 2.0**-126, exact * 0, moved)

    return approximated


_stock, arithmetic.build = arithmetic.build, _build
arithmetic._ELEMENTWISE.update(
    mulf=_multiply, addf=_fused(np.add), subf=_fused(np.subtract), divf=_divide
)
