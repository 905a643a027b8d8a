"""The TTIR operations that compute values and touch no memory."""

import re
from collections.abc import Callable

import numpy as np

from oracles.emulator import libdevice
from oracles.emulator.errors import EmulatorLimit
from oracles.emulator.libdevice import Function, in_double
from oracles.emulator.numbers import (
    Array,
    convert,
    from_stored,
    literal,
    narrow,
    saturate,
    signed,
    to_stored,
    unsigned,
)
from oracles.emulator.ttir import Op


def _on_unsigned(function: Function) -> Function:
    return lambda *values: function(*map(unsigned, values))


def _integer(function: Function) -> Function:
    """NumPy adds booleans with `or`; i1 arithmetic wraps like any other width."""
    return lambda a, b: function(signed(a), signed(b)) & 1 if a.dtype == bool else function(a, b)


_ELEMENTWISE: dict[str, Function] = {
    "addf": np.add,
    "subf": np.subtract,
    "mulf": np.multiply,
    "divf": np.divide,
    "precise_divf": np.divide,
    "precise_sqrt": np.sqrt,
    "remf": np.fmod,
    "negf": np.negative,
    "absf": np.abs,
    "absi": np.abs,
    "maxnumf": np.fmax,
    "minnumf": np.fmin,
    "maximumf": np.maximum,
    "minimumf": np.minimum,
    "addi": _integer(np.add),
    "subi": _integer(np.subtract),
    "muli": _integer(np.multiply),
    "divsi": lambda a, b: (a - np.fmod(a, b)) // b,
    "remsi": np.fmod,
    "divui": _on_unsigned(np.floor_divide),
    "remui": _on_unsigned(np.remainder),
    "maxsi": lambda a, b: np.maximum(signed(a), signed(b)),
    "minsi": lambda a, b: np.minimum(signed(a), signed(b)),
    "maxui": _on_unsigned(np.maximum),
    "minui": _on_unsigned(np.minimum),
    "mulhiui": _on_unsigned(libdevice.high_half),
    "andi": np.bitwise_and,
    "ori": np.bitwise_or,
    "xori": np.bitwise_xor,
    "shli": np.left_shift,
    "shrsi": np.right_shift,
    "shrui": _on_unsigned(np.right_shift),
    "extf": np.asarray,
    "truncf": np.asarray,
    "extsi": signed,
    "sitofp": signed,
    "extui": unsigned,
    "uitofp": unsigned,
}

_ORDERS: dict[str, Function] = {
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}


def build(op: Op) -> Function:
    """The function from an operation's operands to its result or results."""
    name = op.name.rpartition(".")[2]
    if name in _BUILDERS:
        return _BUILDERS[name](op)
    if name in _ELEMENTWISE:
        return _typed(_ELEMENTWISE[name], op)
    if name == "fma" and op.result.element != "f64":  # its product is exact in float64
        return _typed(in_double(lambda a, b, c: a * b + c), op)
    if op.name.startswith("math.") and name in libdevice.REAL:
        return _typed(in_double(libdevice.REAL[name]), op)
    raise EmulatorLimit(f"the operation {op.name} is not emulated")


def _typed(function: Function, op: Op) -> Function:
    element = op.result.element
    return lambda *values: convert(function(*values), element)


def _fixed(value: Array) -> Function:
    return lambda: value


def _constant(op: Op) -> Function:
    text = op.text.strip().removeprefix("dense<").removesuffix(">")
    if text.startswith(("[", '"')):
        raise EmulatorLimit("constants with differing elements are not emulated")
    return _fixed(np.broadcast_to(literal(text, op.result.element), op.result.shape))


def _compare_integers(op: Op) -> Function:
    order, read = _ORDERS[op.keyword[-2:]], unsigned if op.keyword[0] == "u" else signed
    return lambda a, b: np.asarray(order(read(a), read(b)))


def _compare_floats(op: Op) -> Function:
    order = _ORDERS.get(op.keyword[1:], lambda a, b: op.keyword == "ord")
    if op.keyword[0] == "u":
        return lambda a, b: np.asarray(order(a, b) | np.isnan(a) | np.isnan(b))
    return lambda a, b: np.asarray(order(a, b) & ~np.isnan(a) & ~np.isnan(b))


def _bitcast(op: Op) -> Function:
    if "!tt.ptr" in op.types:
        return lambda pointer: pointer
    source, result = op.source.element, op.result.element
    return lambda value: from_stored(to_stored(value, source), result)


def _truncate(op: Op) -> Function:
    return _typed((lambda value: value & 1) if op.result.element == "i1" else np.asarray, op)


def _clamp(op: Op) -> Function:
    if op.attribute("propagateNan") == "all":
        return lambda value, low, high: np.asarray(np.minimum(np.maximum(value, low), high))
    return lambda value, low, high: np.asarray(np.fmin(np.fmax(value, low), high))


def _change_format(op: Op) -> Function:
    element, toward_zero = op.result.element, op.attribute("rounding") == "rtz"
    return lambda value: narrow(value, element, toward_zero=toward_zero)


def _dot(op: Op) -> Function:
    narrowed = op.source.element == "f32" and op.attribute("inputPrecision") == "tf32"

    def read(value: Array) -> Array:
        """With tf32, tensor cores ignore the last 13 bits."""
        return (value.view(np.uint32) >> 13 << 13).view(np.float32) if narrowed else value

    return _typed(lambda a, b, c: in_double(np.matmul)(read(a), read(b)) + c, op)


def _reshaping(function: Function) -> Callable[[Op], Function]:
    def builder(op: Op) -> Function:
        shape = op.result.shape
        return lambda value: function(value, shape)

    return builder


def _transpose(op: Op) -> Function:
    order = [int(axis) for axis in re.findall(r"\d+", op.text.partition("i32:")[2])]
    return lambda value: value.transpose(order)


_BUILDERS: dict[str, Callable[[Op], Function]] = {
    "constant": _constant,
    "poison": lambda op: _fixed(convert(np.zeros(op.result.shape), op.result.element)),
    "make_range": lambda op: _fixed(
        np.arange(int(op.attribute("start")), int(op.attribute("end")), dtype=np.int32)
    ),
    "cmpi": _compare_integers,
    "cmpf": _compare_floats,
    "select": lambda op: np.where,
    "clampf": _clamp,
    "bitcast": _bitcast,
    "trunci": _truncate,
    "fptosi": lambda op: lambda value: saturate(value, op.result.element, sign=True),
    "fptoui": lambda op: lambda value: saturate(value, op.result.element, sign=False),
    "fp_to_fp": _change_format,
    "extern_elementwise": lambda op: _typed(libdevice.function(op.attribute("symbol")), op),
    "dot": _dot,
    "splat": _reshaping(np.broadcast_to),
    "broadcast": _reshaping(np.broadcast_to),
    "expand_dims": _reshaping(np.reshape),
    "reshape": _reshaping(np.reshape),
    "unsplat": lambda op: lambda value: value.reshape(()),
    "trans": _transpose,
    "cat": lambda op: lambda a, b: np.concatenate([a, b]),
    "join": lambda op: lambda a, b: np.stack([a, b], axis=-1),
    "split": lambda op: lambda value: [value[..., 0], value[..., 1]],
    "gather": lambda op: lambda v, at: np.take_along_axis(v, at, int(op.attribute("axis"))),
}
