"""Evaluates one loop nest of Inductor's IR with torch, for all of its iterations at once.

Uses the interface of `OpsHandler` and the fields of `Loops` (torch 2.9 to 2.16).
"""

import functools
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import sympy
import torch
from torch import Tensor
from torch._inductor import ir
from torch._inductor.virtualized import OpsWrapper, V

Sizes = Mapping[sympy.Symbol, Any]

_WIDENED = dict.fromkeys((torch.float16, torch.bfloat16), torch.float32)
"""Kernels compute in these dtypes."""
_MOST_ITERATIONS = 1 << 20


class BadAccess(Exception):
    """The lowered code would fail: it leaves a buffer, or expects another layout than it gets."""


def _floored(a: Any, b: Any) -> Any:
    return torch.div(a, b, rounding_mode="floor")


def _folding(combine: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    return lambda *terms: functools.reduce(combine, terms)


def _to_integer(rounding: Callable[[Tensor], Tensor]) -> Callable[..., Tensor]:
    return lambda value, dtype=torch.int64: rounding(value).to(dtype)


def _nonzero(divisor: Tensor) -> Tensor:
    """A lane that is masked off may hold zero, for which torch raises."""
    return divisor if divisor.is_floating_point() else torch.where(divisor == 0, 1, divisor)


_ARITHMETIC: dict[str, Callable[..., Any]] = {"Add": _folding(operator.add)}
_ARITHMETIC |= {"Mul": _folding(operator.mul), "Identity": lambda a: a}
_ARITHMETIC |= {"FloorDiv": operator.floordiv, "CleanDiv": operator.floordiv}
_ARITHMETIC |= {"Mod": operator.mod, "PythonMod": operator.mod, "Abs": abs}
_ARITHMETIC["ModularIndexing"] = lambda base, divisor, modulus: base // divisor % modulus
"""Sympy's functions, for Python's numbers and tensors alike."""
_ON_TENSORS: dict[str, Callable[..., Any]] = {
    "Min": _folding(torch.minimum),
    "Max": _folding(torch.maximum),
    "Pow": torch.pow,
    "Where": torch.where,
    "CeilDiv": lambda a, b: -_floored(-a, b),
    "ToFloat": Tensor.double,
    **dict.fromkeys(("IntTrueDiv", "FloatTrueDiv"), lambda a, b: a.double() / b),
    **dict.fromkeys(("floor", "FloorToInt"), _to_integer(torch.floor)),
    **dict.fromkeys(("ceiling", "CeilToInt"), _to_integer(torch.ceil)),
    "TruncToInt": _to_integer(torch.trunc),
}
_POINTWISE: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("truediv", "div_rn", "int_truediv"), torch.true_divide),
    "floordiv": lambda a, b: _floored(a, _nonzero(b)),
    "truncdiv": lambda a, b: torch.div(a, _nonzero(b), rounding_mode="trunc"),
    **dict.fromkeys(("mod", "fmod"), lambda a, b: torch.fmod(a, _nonzero(b))),
    "remainder": lambda a, b: torch.remainder(a, _nonzero(b)),
    **{name: getattr(operator, name) for name in ("and_", "or_", "xor", "lshift", "rshift")},
    **{f"{n}_to_int": _to_integer(getattr(torch, n)) for n in ("trunc", "ceil", "floor", "round")},
    "where": lambda condition, a, b: torch.where(condition.bool(), a, b),
    "identity": lambda a: a,
    "fma": lambda a, b, c: a * b + c,
    "mul_rn": torch.mul,
    "fmaximum": torch.fmax,
}
_REDUCTIONS: dict[str, tuple[Callable[..., Tensor], Callable[..., Tensor]]] = {
    "sum": (torch.sum, torch.add),
    "prod": (torch.prod, torch.mul),
    "max": (torch.amax, torch.maximum),
    "min": (torch.amin, torch.minimum),
    "any": (torch.amax, torch.maximum),
}
"""Each along a dimension, and for two values."""


def evaluate(expression: Any, bound: Sizes) -> Any:
    """A number, or a tensor if any of its symbols is bound to one."""
    if not isinstance(expression, sympy.Basic):
        return expression
    if expression.is_Symbol:
        return bound[expression]
    if expression.is_Number:
        return int(expression) if expression.is_Integer else float(expression)
    if not expression.args:
        return bool(expression)
    name, terms = type(expression).__name__, [evaluate(e, bound) for e in expression.args]
    if name in _ARITHMETIC:
        return _ARITHMETIC[name](*terms)
    if any(isinstance(term, Tensor) for term in terms):
        return _ON_TENSORS[name](*map(torch.as_tensor, terms))
    return evaluate(expression.func(*map(sympy.sympify, terms)), bound)


@functools.cache
def _variable(stem: str, number: int) -> sympy.Symbol:
    return sympy.Symbol(f"{stem}{number}", integer=True, nonnegative=True)


class Loop:
    """An ops handler whose values are tensors, with one dimension for each loop of the nest."""

    def __init__(self, buffer: Any, memory: Callable[[str], Tensor], sizes: Sizes) -> None:
        """`memory` gives the elements of a buffer as a vector."""
        self._buffer, self._memory = buffer, memory
        nest = buffer.data
        self.outer, self.inner = (
            [int(evaluate(size, sizes)) for size in ranges]
            for ranges in (nest.ranges, nest.get_reduction_size())
        )
        """The lengths of the pointwise loops, and of those that reduce, scan or sort."""
        self._shape = shape = self.outer + self.inner
        if math.prod(shape) > _MOST_ITERATIONS:
            raise NotImplementedError("the loops are too long")
        self._variables = [_variable("i", dim) for dim in range(len(shape))]
        self._bound = dict(sizes)
        for dim, variable in enumerate(self._variables):
            lengths = [length if at == dim else 1 for at, length in enumerate(shape)]
            self._bound[variable] = torch.arange(shape[dim]).view(lengths)
        self._mask: Tensor | None = None
        self.reads: list[tuple[str, Any, bool]] = []
        """The buffer and the index of each load, and whether it was masked."""
        self.written_at: Any = None

    def run(self) -> None:
        variables = zip(self._variables, self._shape, strict=True)
        index = [variable if length != 1 else sympy.S.Zero for variable, length in variables]
        parts = [index[: len(self.outer)], index[len(self.outer) :]]
        if math.prod(self._shape):
            with V.set_ops_handler(self):
                self._buffer.get_store_function()(*parts[: 1 + self._reduces])

    @property
    def _reduces(self) -> bool:
        return not isinstance(self._buffer.data, ir.Pointwise)

    def __getattr__(self, name: str) -> Any:
        found = _POINTWISE.get(name) or getattr(torch.special, name, None)
        if name.startswith("rand") or not (found := found or getattr(torch, name, None)):
            raise NotImplementedError(f"ops.{name}")
        return lambda *args: found(*args)  # so that an error in it is known to be the screen's

    def _addresses(self, elements: Tensor, index: Any) -> Tensor:
        addresses = torch.as_tensor(evaluate(index, self._bound))
        if self._mask is not None:
            addresses = torch.where(self._mask, addresses, 0)
        least, most = addresses.aminmax()
        if least < 0 or most >= len(elements):
            raise BadAccess(f"the index {index} leaves a buffer of {len(elements)} elements")
        return addresses

    def load(self, name: str, index: Any) -> Tensor:
        self.reads.append((name, index, self._mask is not None))
        elements = self._memory(name)
        if self._mask is not None and not len(elements):
            elements = elements.new_zeros(1)
        return self.to_dtype(elements[self._addresses(elements, index)], elements.dtype)

    def store(self, name: str, index: Any, value: Tensor, mode: str | None = None) -> None:
        if mode not in (None, "atomic_add"):
            raise NotImplementedError(mode)
        elements, self.written_at = self._memory(name), index
        parts = [self._addresses(elements, index), value.to(elements.dtype)]
        parts.append(torch.ones((), dtype=torch.bool) if self._mask is None else self._mask)
        if mode:
            parts[0] = parts[0].expand(self._shape)
        addresses, values, mask = torch.broadcast_tensors(*parts)
        if self._mask is not None:
            addresses, values = addresses[mask], values[mask]
        elements.index_put_((addresses.flatten(),), values.flatten(), accumulate=bool(mode))

    store_reduction = store

    def masked(self, mask: Tensor, body: Callable[[], Any], other: Any) -> Any:
        outer, mask = self._mask, mask.bool()
        self._mask = mask if outer is None else outer & mask
        value = OpsWrapper._unwrap(body())
        self._mask = outer
        if value is None:  # the body stores
            return None
        return torch.where(mask, value, self.constant(other, value.dtype))

    def indirect_indexing(
        self, value: Tensor, size: Any, check: bool = True, wrap_neg: bool = True
    ) -> sympy.Symbol:
        symbol, value = _variable("tmp", len(self._bound)), value.long()
        length = evaluate(size, self._bound)
        self._bound[symbol] = torch.where(value < 0, value + length, value) if wrap_neg else value
        return symbol

    def check_bounds(self, *args: Any, **kwargs: Any) -> None:
        """Every access is checked anyway."""

    def constant(self, value: Any, dtype: torch.dtype) -> Tensor:
        value = evaluate(value, self._bound)
        wide = torch.float64 if isinstance(value, float) else None
        return self.to_dtype(torch.tensor(value, dtype=wide), dtype)

    def index_expr(self, expression: Any, dtype: torch.dtype) -> Tensor:
        value = evaluate(expression, self._bound)
        return (self.to_dtype if isinstance(value, Tensor) else self.constant)(value, dtype)

    value_expr = index_expr

    def to_dtype(
        self,
        value: Tensor,
        dtype: torch.dtype,
        src_dtype: torch.dtype | None = None,
        use_compute_types: bool = True,
    ) -> Tensor:
        return (value if use_compute_types else value.to(dtype)).to(_WIDENED.get(dtype, dtype))

    def to_dtype_bitcast(self, value: Tensor, dtype: torch.dtype, src_dtype: torch.dtype) -> Tensor:
        return self.to_dtype(value.to(src_dtype).view(dtype), dtype)

    def bucketize(
        self,
        values: Tensor,
        boundaries: tuple[str, Any, Any, Any],
        starts: Any,
        dtype: torch.dtype,
        right: bool,
        sorter: Any = None,
        sorter_indices: Any = None,
    ) -> Tensor:
        """It counts the boundaries below each value, which needs no sorter."""
        name, length, _, stride = (evaluate(part, self._bound) for part in boundaries)
        at = torch.as_tensor(starts)[..., None] + torch.arange(length) * stride
        edges, values = self._memory(name)[at], values[..., None]
        return (~(edges > values if right else edges >= values)).sum(-1).to(dtype)

    def _rows(self, value: Tensor) -> Tensor:
        """With all inner loops as the last dimension."""
        return value.expand(self._shape).reshape(*self.outer, -1)

    def reduction(self, dtype: torch.dtype, source: torch.dtype, kind: str, value: Any) -> Any:
        rows = [self._rows(part) for part in (value if isinstance(value, tuple) else [value])]
        results = [
            part.view(self.outer + [1] * len(self.inner))
            for part in self._reduced(kind, rows, source)
        ]
        return results[0] if len(results) == 1 else tuple(results)

    def _reduced(self, kind: str, rows: list[Tensor], dtype: torch.dtype) -> Sequence[Tensor]:
        first = rows[0]
        if kind in _REDUCTIONS:
            along, combine = _REDUCTIONS[kind]
            start = self.constant(ir.Reduction.default_accumulator(kind, dtype), dtype)
            return [combine(along(first, -1).to(first.dtype), start)]
        if kind.startswith("arg"):
            best, index = (torch.max if kind.startswith("argmax") else torch.min)(first, -1)
            index = rows[1].gather(-1, index[..., None]) if rows[1:] else index
            return {"": [index], "_value": [best], "_with_value": [best, index]}[kind[6:]]
        if kind.startswith("welford"):
            squares, weights = rows[1:] or (torch.zeros_like(first), torch.ones_like(first))
            weight = weights.sum(-1, True)
            mean = (first * weights).sum(-1, True) / torch.where(weight == 0, 1, weight)
            return mean, (squares + weights * (first - mean) ** 2).sum(-1), weight
        if kind == "online_softmax_reduce":
            most = first.amax(-1, True)
            terms = torch.where(first == most, 0, first - most).exp()
            return most, (terms * rows[1] if rows[1:] else terms).sum(-1)
        raise NotImplementedError(kind)

    def scan(
        self, dtypes: Sequence[torch.dtype], combine: Callable[..., Any], values: Sequence[Tensor]
    ) -> tuple[Tensor, ...]:
        """Each round combines an element with the one that is twice as far before it."""
        rows, step = [self._rows(value) for value in values], 1
        while step < rows[0].shape[-1]:
            earlier, later = zip(
                *((row[..., :-step], row[..., step:]) for row in rows), strict=True
            )
            combined = OpsWrapper._unwrap(combine(earlier, later))
            rows = [torch.cat([r[..., :step], c], -1) for r, c in zip(rows, combined, strict=True)]
            step *= 2
        return tuple(row.view(self._shape) for row in rows)

    def sort(
        self,
        dtypes: Sequence[torch.dtype],
        values: Sequence[Tensor],
        stable: bool,
        descending: bool,
    ) -> tuple[Tensor, ...]:
        rows = [self._rows(value) for value in values]
        order = rows[0].argsort(dim=-1, descending=descending, stable=True)
        return tuple(row.gather(-1, order).view(self._shape) for row in rows)
