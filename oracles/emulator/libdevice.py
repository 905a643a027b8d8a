"""NVIDIA's device library, by the exact symbols that Triton calls. Any other symbol is a limit.

Real functions are computed in float64 and then rounded, which is at least as accurate as a GPU.
"""

import ctypes
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from oracles.emulator.errors import EmulatorLimit
from oracles.emulator.numbers import Array, saturate, unsigned

Function = Callable[..., Any]

_LIBM = ctypes.CDLL("libm.so.6")


def in_double(function: Function) -> Function:
    return lambda *values: function(*(np.asarray(value, np.float64) for value in values))


def high_half(a: Array, b: Array) -> Any:
    """The upper bits of a product that is twice as wide as its factors."""
    bits = 8 * a.dtype.itemsize
    return np.asarray((a.astype(object) * b.astype(object) >> bits) % 2**bits, np.uint64)


def _from_torch(name: str) -> Function:
    function = getattr(torch.special, name)
    return lambda *values: function(*(torch.from_numpy(np.array(v)) for v in values)).numpy()


def _from_c(name: str, parameters: int = 1) -> Function:
    function = ctypes.CFUNCTYPE(*[ctypes.c_double] * (parameters + 1))((name, _LIBM))
    return np.vectorize(function, [np.float64])


def _bessel_of_order(name: str) -> Function:
    function = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_int, ctypes.c_double)((name, _LIBM))
    return np.vectorize(lambda n, x: function(int(n), x) if n >= 0 else math.nan, [np.float64])


def _sinpi(a: Array) -> Any:
    nearest = np.rint(a)
    return np.where(a == nearest, 0 * a, np.sin(np.pi * (a - nearest)) * (1 - 2 * (nearest % 2)))


def _cospi(a: Array) -> Any:
    return _sinpi(0.5 - np.abs(np.fmod(a, 2))) + 0.0


def _ilogb(a: Array) -> Any:
    exponent = np.where(np.isinf(a), 2**31 - 1, np.frexp(a)[1] - 1)
    return np.where(np.isnan(a) | (a == 0), -(2**31), exponent)


def _round(a: Array) -> Any:
    whole = np.trunc(a)
    return np.copysign(np.abs(whole) + (np.abs(a - whole) >= 0.5), a)


def _norm(*values: Array) -> Any:
    return np.hypot.reduce(np.broadcast_arrays(*values))


def _to_integer(rounding: Function, element: str, sign: bool = True) -> Function:
    return lambda a: saturate(rounding(a), element, sign=sign)


def _on_bits(function: Callable[[str], int]) -> Function:
    """A function of an integer's binary digits, the highest first."""

    def apply(a: Array) -> Any:
        digits = f"0{8 * a.dtype.itemsize}b"
        return np.vectorize(lambda n: function(format(n, digits)), [np.uint64])(unsigned(a))

    return apply


def _wide(function: Function, *, sign: bool) -> Function:
    """A function of 32-bit integers whose intermediate results do not overflow."""
    return lambda *values: function(
        *((v if sign else unsigned(v)).astype(np.int64) for v in values)
    )


REAL: dict[str, Function] = {
    name: getattr(np, name)
    for name in """exp exp2 expm1 log log2 log10 log1p sqrt cbrt hypot sin cos tan sinh cosh tanh
    floor ceil trunc rint fabs fmod copysign""".split()
}
"""Functions that are `NAME` for float64 and `NAMEf` for float32. The math dialect has some too."""
REAL |= {f"a{n}": getattr(np, f"arc{n}") for n in "sin cos tan tan2 sinh cosh tanh".split()}
REAL |= {name: _from_torch(name) for name in ("erf", "erfc", "erfcx", "erfinv")}
REAL |= {name: _from_c(name) for name in ("j0", "j1", "y0", "y1", "logb", "tgamma")}
REAL |= {
    "cospi": _cospi,
    "cyl_bessel_i0": _from_torch("i0"),
    "cyl_bessel_i1": _from_torch("i1"),
    "erfcinv": lambda a: -_from_torch("ndtri")(a / 2) / math.sqrt(2),
    "exp10": lambda a: 10.0**a,
    "fdim": _from_c("fdim", 2),
    "fma": _from_c("fma", 3),
    "ilogb": _ilogb,
    "jn": _bessel_of_order("jn"),
    "ldexp": lambda a, n: np.ldexp(a, n.astype(np.int32)),
    "lgamma": _from_torch("gammaln"),
    "llrint": _to_integer(np.rint, "i64"),
    "llround": _to_integer(_round, "i64"),
    "nearbyint": np.rint,
    "norm3d": _norm,
    "norm4d": _norm,
    "normcdf": lambda a: _from_torch("erfc")(-a / math.sqrt(2)) / 2,
    "normcdfinv": _from_torch("ndtri"),
    "pow": np.power,
    "powi": np.power,
    "rcbrt": lambda a: 1 / np.cbrt(a),
    "remainder": _from_c("remainder", 2),
    "rhypot": lambda a, b: 1 / np.hypot(a, b),
    "rnorm3d": lambda *values: 1 / _norm(*values),
    "rnorm4d": lambda *values: 1 / _norm(*values),
    "round": _round,
    "rsqrt": lambda a: 1 / np.sqrt(a),
    "scalbn": lambda a, n: np.ldexp(a, n.astype(np.int32)),
    "sinpi": _sinpi,
    "yn": _bessel_of_order("yn"),
}

_ROUNDED_TO_NEAREST: dict[str, Function] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "rcp": np.reciprocal,
    "sqrt": np.sqrt,
}
_ROUNDINGS: dict[str, Function] = {"rn": np.rint, "rz": np.trunc, "rd": np.floor, "ru": np.ceil}
_INTEGERS = {"int": "i32", "uint": "i32", "ll": "i64", "ull": "i64"}

_SYMBOLS = {name + suffix: in_double(f) for name, f in REAL.items() for suffix in ("", "f")}
_SYMBOLS |= {f"{t}{name}_rn": f for name, f in _ROUNDED_TO_NEAREST.items() for t in "fd"}
_SYMBOLS |= {
    f"fast_{name}f": _SYMBOLS[name] for name in "cos exp exp10 log log10 log2 pow sin tan".split()
}
_SYMBOLS |= {
    f"{real}2{integer}_{mode}": _to_integer(rounding, element, sign=integer[0] != "u")
    for real in ("float", "double")
    for integer, element in _INTEGERS.items()
    for mode, rounding in _ROUNDINGS.items()
}
_SYMBOLS |= {
    f"{integer}2{real}_rn": unsigned if integer[0] == "u" else np.asarray
    for real in ("float", "double")
    for integer in _INTEGERS
}
_ALIKE: dict[str, Function] = {
    "abs llabs": np.abs,
    "brev brevll": _on_bits(lambda bits: int(bits[::-1], 2)),
    "clz clzll": _on_bits(lambda bits: len(bits) - len(bits.lstrip("0"))),
    "double2float_rn": np.asarray,
    "double_as_longlong": lambda a: np.asarray(a).view(np.int64),
    "fast_fdividef": np.divide,
    "ffs ffsll": _on_bits(lambda bits: bits[::-1].find("1") + 1),
    "finitef isfinited": np.isfinite,
    "float_as_int float_as_uint": lambda a: np.asarray(a).view(np.int32),
    "fma_rn fmaf_rn": _SYMBOLS["fma"],
    "frsqrt_rn": _SYMBOLS["rsqrt"],
    "hadd": _wide(lambda a, b: (a + b) >> 1, sign=True),
    "int_as_float uint_as_float": lambda a: np.asarray(a).view(np.float32),
    "isinfd isinff": np.isinf,
    "isnand isnanf": np.isnan,
    "longlong_as_double": lambda a: np.asarray(a).view(np.float64),
    "mulhi mul64hi": high_half,
    "nextafter nextafterf": np.nextafter,
    "popc popcll": _on_bits(lambda bits: bits.count("1")),
    "rhadd": _wide(lambda a, b: (a + b + 1) >> 1, sign=True),
    "saturatef": lambda a: np.fmin(np.fmax(a, 0), 1),
    "signbitd signbitf": np.signbit,
    "uhadd": _wide(lambda a, b: (a + b) >> 1, sign=False),
    "umulhi umul64hi": lambda a, b: high_half(unsigned(a), unsigned(b)),
    "urhadd": _wide(lambda a, b: (a + b + 1) >> 1, sign=False),
}
_SYMBOLS |= {name: function for names, function in _ALIKE.items() for name in names.split()}


def function(symbol: str) -> Function:
    """What a symbol such as `__nv_expf` computes, before conversion to its result's type."""
    if symbol.removeprefix("__nv_") not in _SYMBOLS:
        raise EmulatorLimit(f"the library function {symbol} is not emulated")
    return _SYMBOLS[symbol.removeprefix("__nv_")]
