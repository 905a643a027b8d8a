"""Tensor operations: pointwise, reductions, views, indexing, matrix products and norms.

Each is one line. In its source, `{a}`, `{b}` and `{c}` are tensors whose shapes broadcast.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from generators.builder import Builder, require
from generators.families import inputs
from generators.features import Group, statement
from generators.kinship import incidental
from generators.model import Place
from generators.values import ONE, WILD, Dim, Range, Shape, Tensor, broadcast, promote

Grow = Callable[..., Range]

OPERATIONS: Group[[Tensor], Tensor] = Group("op")


@dataclass(frozen=True)
class Operation:
    """How an operation is written, what it accepts, and what it gives."""

    source: str
    grow: Grow
    """The result's range from those of the operands."""
    kinds: str = "fi"
    """Accepts floats, integers, booleans."""
    dtype: str = ""
    """The result's, if not the operands'."""
    shape: Callable[[Shape], Shape] | None = None
    """The result's, for an operation that is not pointwise."""
    rank: int = 0
    """The least that it accepts."""
    jumps: bool = False
    """Discontinuous, so operands must be exact."""
    sums: bool = False
    """Adds up elements, so `grow` gets their count as a last operand."""
    filled: bool = False
    """Refuses empty tensors."""
    view: bool = False

    def __call__(self, b: Builder, a: Tensor) -> Tensor:
        require(a.kind in self.kinds and len(a.shape) >= self.rank)
        require(not (a.grad and "{a} //" in self.source))  # it has no derivative
        require(not (self.filled and b.frame.may_be_empty))
        operands, names, dtype, shape = [a], {"a": a.name}, a.dtype, a.shape
        for letter in "bc":
            if f"{{{letter}}}" in self.source:
                other = _partner(b, a, shape, same=self.shape is not None)
                operands.append(other)
                shape = broadcast(shape, other.shape) or shape
                mixes = self.source in _PROMOTING and other.kind != "b" and a.shape and other.shape
                dtype = promote(dtype, other.dtype) if mixes else dtype
                converted = not mixes and other.dtype != a.dtype
                require(not converted or a.kind == "f" or other.range.exact)
                require(not other.range.overflows(dtype))
                names[letter] = f"{other}.to(torch.{a.dtype})" if converted else other.name
        ranges = [operand.range.held_in(dtype) for operand in operands]
        wild = any(values.wild for values in ranges)
        require(all(values.exact for values in ranges) or not self.jumps)
        require(not (wild and self.sums))
        grown = self.grow(*ranges, *[Range(a.count)] * self.sums)
        dtype = self.dtype or ("int64" if self.sums and a.kind != "f" else dtype)
        name = b.name("t")
        grad = any(operand.grad for operand in operands) and "float" in dtype
        result = Tensor(
            name,
            dtype,
            self.shape(shape) if self.shape else shape,
            WILD if wild and "float" in dtype else grown,
            base=(a.base or a.name) if self.view else "",
            grad=grad and "detach" not in self.source,
        )
        return b.add(result, f"{name} = {self.source.format(**names)}")


def _partner(b: Builder, a: Tensor, shape: Shape, *, same: bool) -> Tensor:
    """Another operand: one in scope, or a new input."""
    given = {b.frame.rows, b.frame.columns, ONE}
    if set(shape) <= given and b.maybe("operand.new-input", 0.3):
        shapes = {"full": shape, "row": shape[-1:], "column": (*shape[:-1], ONE), "scalar": ()}
        return inputs.new_tensor(b, shape=shape if same else b.variant("operand", shapes, 0.4))
    return b.find(
        Tensor,
        lambda t: (
            (t.shape == a.shape if same else broadcast(shape, t.shape) is not None)
            and not (t.grad and b.has("mutates"))
        ),
    )


def op(name: str, source: str, grow: Grow, weight: float = 1.0, **traits: Any) -> None:
    """Register an operation. `traits` are the fields of `Operation`."""
    OPERATIONS.add(weight, name)(Operation(source, grow, **traits))


def _same(a: Range) -> Range:
    return a


def _either(*ranges: Range) -> Range:
    return ranges[0] | ranges[-1] | Range(3, 1)


def _flag(*ranges: Range) -> Range:
    return Range(1)


def _index(a: Range) -> Range:
    return Range(1024)


def _whole(a: Range, *others: Range) -> Range:
    return Range(a.bound + 1)


def _smooth(bound: float = 0) -> Grow:
    """A rounded result within `bound`, or else about as large as the operands."""
    return lambda *ranges: Range(bound or sum(values.bound for values in ranges) + 2, None)


def _last(label: str, size: Callable[[int], int]) -> Callable[[Shape], Shape]:
    """The last dimension gets another size."""
    return lambda s: (*s[:-1], Dim(f"{s[-1].label}{label}", size(s[-1].most)))


def _flat(s: Shape) -> Shape:
    return (Dim("*".join(dim.label for dim in s), math.prod(dim.most for dim in s)),)


def _kept(s: Shape) -> Shape:
    return s


def _swapped(s: Shape) -> Shape:
    return (*s[:-2], s[-1], s[-2])


_PROMOTING = {"{a} + {b}", "{a} - {b}", "{a} * {b}", "torch.maximum({a}, {b})"}
_ORDER = "torch.arange({a}.shape[-1], device={a}.device)"

op("add-one", "{a} + 1", lambda a: a + Range(1))
op("add", "{a} + {b}", Range.__add__, 4)
op("sub", "{a} - {b}", Range.__add__, 2)
op("mul", "{a} * {b}", Range.__mul__, 3)
op("scale", "{a} * 3", lambda a: a * Range(3))
op("rsub", "2 - {a}", lambda a: a + Range(2))
op("halve", "{a} / 2", lambda a: a * Range(1, 1), kinds="f")
op("add-alpha", "torch.add({a}, {b}, alpha=2)", lambda a, b: a + b + b)
op("addcmul", "torch.addcmul({a}, {b}, {c}, value=2)", lambda a, b, c: a + b * c * Range(2))
op("lerp", "torch.lerp({a}, {b}, 0.25)", lambda a, b: (a + b) * Range(1, 2), kinds="f")
op("neg", "-{a}", _same)
op("abs", "{a}.abs()", _same)
op("square", "{a} ** 2", lambda a: a * a)
op("relu", "{a}.relu()", _same)
op("clamp", "{a}.clamp(-1, 2)", _either)
op("clamp-tensor", "{a}.clamp(max={b})", _either)
op("maximum", "torch.maximum({a}, {b})", _either)
op("minimum", "torch.minimum({a}, {b})", _either)
op("fmax", "torch.fmax({a}, {b})", _either)
op("hardtanh", "F.hardtanh({a}, -2.0, 1.5)", _either, kinds="f")
op("leaky-relu", "F.leaky_relu({a}, 0.25)", lambda a: a * Range(1, 2), kinds="f")
op("nan-to-num", "torch.nan_to_num({a}, 1.0, 2.0, -2.0)", _either, kinds="f")
op("where", "torch.where({a} > 0, {a}, {b})", _either, 2, jumps=True)
op("masked-fill", "{a}.masked_fill({a} < 0, 2)", _either, jumps=True)
op("threshold", "F.threshold({a}, 0.5, -1.0)", _either, kinds="f", jumps=True)
for _name in ("floor", "ceil", "round", "trunc"):
    op(_name, f"{{a}}.{_name}()", _whole, 0.5, kinds="f", jumps=True)
op("frac", "{a}.frac()", _same, kinds="f", jumps=True)
op("sign", "{a}.sign()", _flag, jumps=True)
op("remainder", "{a} % 4", lambda a: a | Range(4), jumps=True)
op("fmod", "torch.fmod({a}, -2)", _same, jumps=True)
op("floor-divide", "{a} // -2", _whole, jumps=True)
op("trunc-divide", 'torch.div({a}, 4, rounding_mode="trunc")', _whole, jumps=True)
op("divide", "{a} / ({b}.abs() + 1)", _smooth(), kinds="f")
for _name, _symbol in {"eq": "==", "ne": "!=", "lt": "<", "ge": ">="}.items():
    op(_name, f"{{a}} {_symbol} {{b}}", _flag, 0.5, dtype="bool", jumps=True)
op("isnan", "{a}.isnan() | {a}.isinf()", _flag, kinds="f", dtype="bool")
op("logical-xor", "torch.logical_xor({a}, {b})", _flag, kinds="fib", dtype="bool", jumps=True)
op("invert", "~{a}", _whole, 2, kinds="ib")
op("bitwise", "({a} & {b}) ^ {a}", lambda a, b: (a + b) * Range(2), 2, kinds="ib")
op("shift", "({a} << 2) >> 1", lambda a: a * Range(4), 2, kinds="i")
for _name in ("sin", "cos", "tanh", "sigmoid", "erf", "atan"):
    op(_name, f"{{a}}.{_name}()", _smooth(2), 0.4, kinds="f")
for _name in ("gelu", "silu", "softplus", "elu", "mish", "hardswish", "logsigmoid"):
    op(_name, f"F.{_name}({{a}})", _smooth(), 0.3, kinds="f")
op("exp", "{a}.clamp(max=3).exp()", _smooth(21), 0.5, kinds="f")
op("log1p", "{a}.abs().log1p()", _smooth(), 0.5, kinds="f")
op("sqrt", "({a}.abs() + 1).sqrt()", _smooth(), 0.5, kinds="f")
op("rsqrt", "({a}.abs() + 1).rsqrt()", _smooth(1), 0.5, kinds="f")
op("pow", "({a}.abs() + 1) ** 0.75", _smooth(), 0.5, kinds="f")
for _name in ("float32", "float64", "float16", "bfloat16"):
    op(f"to-{_name}", f"{{a}}.to(torch.{_name}, copy=True)", _same, 0.7, kinds="fib", dtype=_name)
for _name in ("int64", "int32", "bool"):
    _source = f"{{a}}.to(torch.{_name}, copy=True)"
    op(f"to-{_name}", _source, _whole, 0.7, kinds="fib", dtype=_name, jumps=True)

op("sum", "{a}.sum()", Range.__mul__, kinds="fib", shape=lambda s: (), sums=True)
op("sum-rows", "{a}.sum(0)", Range.__mul__, shape=lambda s: s[1:], rank=1, sums=True)
_KEEPDIM: dict[str, Any] = {"shape": lambda s: (*s[:-1], ONE), "rank": 1, "filled": True}
op("sum-keepdim", "{a}.sum(-1, keepdim=True)", Range.__mul__, sums=True, **_KEEPDIM)
op("amax", "{a}.amax(-1, keepdim=True)", _same, **_KEEPDIM)
op("min-values", "{a}.min(-1, keepdim=True).values", _same, jumps=True, **_KEEPDIM)
op("argmax", "{a}.argmax(-1, True)", _index, dtype="int64", jumps=True, **_KEEPDIM)
op("any", "{a}.any(-1, keepdim=True)", _flag, kinds="fib", dtype="bool", jumps=True, **_KEEPDIM)
_AVERAGE: dict[str, Any] = {"kinds": "f", "sums": True, **_KEEPDIM}
op("mean", "{a}.mean(-1, keepdim=True)", lambda a, n: a.rounded(), **_AVERAGE)
op("var", "{a}.var(-1, correction=0, keepdim=True)", lambda a, n: (a * a).rounded(), **_AVERAGE)
op("logsumexp", "{a}.logsumexp(-1, keepdim=True)", _smooth(), **_AVERAGE)
op("norm", "{a}.norm(1, dim=-1, keepdim=True)", Range.__mul__, **_AVERAGE)
op("cumsum", "{a}.cumsum(-1)", Range.__mul__, shape=_kept, rank=1, sums=True)
op("cummax", "{a}.cummax(-1).values", _same, shape=_kept, rank=1, jumps=True)
op("sort", "{a}.sort(stable=True).values", _same, shape=_kept, rank=1, jumps=True)
_NORM: dict[str, Any] = {"kinds": "f", "shape": _kept, "rank": 1, "sums": True, "filled": True}
op("softmax", "{a}.softmax(-1)", _smooth(1), **_NORM)
op("log-softmax", "{a}.log_softmax(0)", lambda a, n: (a + a + n).rounded(), **_NORM)
op("layer-norm", "F.layer_norm({a}, {a}.shape[-1:], eps=0.25)", _smooth(32), **_NORM)
op("rms-norm", "F.rms_norm({a}, {a}.shape[-1:], eps=0.25)", _smooth(32), **_NORM)
op("normalize", "F.normalize({a}, dim=-1, eps=0.25)", _smooth(1), **_NORM)
_PRODUCT: dict[str, Any] = {"kinds": "f", "rank": 2, "sums": True}
_SQUARE: dict[str, Any] = {"shape": lambda s: (*s[:-1], s[-2]), **_PRODUCT}
op("matmul", "{a} @ {b}.mT", lambda a, b, n: a * b * n, 2, **_SQUARE)
op("einsum", 'torch.einsum("...ik,...jk->...ij", {a}, {b})', lambda a, b, n: a * b * n, **_SQUARE)
op(
    "gram",
    "{a}.mT @ {a} + 1",
    lambda a, n: a * a * n,
    shape=lambda s: (*s[:-2], s[-1], s[-1]),
    **_PRODUCT,
)

_VIEW: dict[str, Any] = {"kinds": "fib", "view": True}
op("transpose", "{a}.mT", _same, 2, shape=_swapped, rank=2, **_VIEW)
op("unsqueeze", "{a}.unsqueeze(0)", _same, shape=lambda s: (ONE, *s), **_VIEW)
op("select", "{a}[-1]", _same, shape=lambda s: s[1:], rank=1, filled=True, **_VIEW)
op("select-column", "{a}[..., 0]", _same, shape=lambda s: s[:-1], rank=1, filled=True, **_VIEW)
op("slice", "{a}[..., -3:]", _same, shape=_last("[-3:]", lambda n: 3), rank=1, **_VIEW)
op("slice-step", "{a}[..., ::2]", _same, shape=_last("[::2]", lambda n: n), rank=1, **_VIEW)
op("chunk", "{a}.chunk(2, -1)[0]", _same, shape=_last("/2", lambda n: n), rank=1, **_VIEW)
op(
    "diagonal",
    "{a}.diagonal(0, -2, -1)",
    _same,
    rank=2,
    **_VIEW,
    shape=lambda s: (*s[:-2], Dim(f"min({s[-2].label},{s[-1].label})", s[-1].most)),
)
op("detach", "{a}.detach()", _same, shape=_kept, **_VIEW)
_MOVE: dict[str, Any] = {"kinds": "fib", "rank": 1}
op("flatten", "{a}.flatten().clone()", _same, shape=_flat, **_MOVE)
op("clone", "{a}.clone()", _same, 2, kinds="fib")
op("expand", "{a}.expand(2, *{a}.shape).clone()", _same, shape=lambda s: (Dim("2", 2), *s), **_MOVE)
op("flip", "{a}.flip(-1)", _same, shape=_kept, **_MOVE)
op("roll", "{a}.roll(2, -1)", _same, shape=_kept, **_MOVE)
op("tril", "{a}.tril(1)", _same, shape=_kept, kinds="fib", rank=2)
op("cat", "torch.cat([{a}, {b}], -1)", _either, 2, shape=_last("*2", lambda n: 2 * n), **_MOVE)
op("stack", "torch.stack([{a}, {b}])", _either, shape=lambda s: (Dim("2", 2), *s), **_MOVE)
op("repeat", "{a}.tile(2)", _same, shape=_last("*2", lambda n: 2 * n), **_MOVE)
op(
    "repeat-interleave",
    "{a}.repeat_interleave(2, -1)",
    _same,
    shape=_last("*2", lambda n: 2 * n),
    **_MOVE,
)
op("pad", "F.pad({a}, (1, 2), value=1)", _either, shape=_last("+3", lambda n: n + 3), **_MOVE)
_INDEXED: dict[str, Any] = {"shape": _kept, "rank": 1, "filled": True}
op("index", f"{{a}}[..., -1 - {_ORDER} // 2]", _same, kinds="fib", **_INDEXED)
op("index-select", f"{{a}}.index_select(-1, {_ORDER} // 2)", _same, kinds="fib", **_INDEXED)
op("gather", "{a}.gather(-1, {a}.long() % {a}.shape[-1])", _same, jumps=True, **_INDEXED)
op("index-add", f"{{a}}.index_add(-1, {_ORDER} // 2, {{b}})", lambda a, b: a + b + b, **_INDEXED)
op("scatter", f"{{a}}.scatter(-1, {_ORDER}.flip(0).expand_as({{a}}), {{b}})", _either, **_INDEXED)
op("slice-scatter", "{a}.slice_scatter({b}[..., ::2], -1, step=2)", _either, **_INDEXED)
_AT = f"({_ORDER} // 2).expand_as({{a}})"
op("scatter-add", f"{{a}}.scatter_add(-1, {_AT}, {{b}})", lambda a, b: a + b + b, 0.5, **_INDEXED)
op("scatter-max", f'{{a}}.scatter_reduce(-1, {_AT}, {{b}}, "amax")', _either, 0.5, **_INDEXED)
op("select-scatter", "{a}.select_scatter({b}[..., 0], -1, -1)", _either, 0.5, **_INDEXED)
op("index-fill", f"{{a}}.index_fill(-1, {_ORDER}[::2], 2)", _either, 0.5, **_INDEXED)
op("shifted", "F.pad({a}, (-1, 1), value=2)", _either, 0.5, **_INDEXED)
op("rejoined", "torch.cat({a}.split(2, -1)[::-1], -1)", _same, 0.7, **_INDEXED)
op(
    "restacked",
    "torch.stack({a}[..., None].expand(*{a}.shape, 2).unbind(-1))[1]",
    _same,
    **_INDEXED,
)
op("difference", "{a}.diff(prepend={b}[..., :1])", lambda a, b: a + a + b, 0.5, **_INDEXED)
op("largest", "{a}.topk(1).values", _same, 0.4, jumps=True, **_KEEPDIM)
op("argmin", "{a}.argmin(-1, True)", _index, 0.5, dtype="int64", jumps=True, **_KEEPDIM)
op(
    "all",
    "{a}.all(-1, keepdim=True)",
    _flag,
    0.5,
    kinds="fib",
    dtype="bool",
    jumps=True,
    **_KEEPDIM,
)
op("triu", "{a}.triu(-1)", _same, 0.5, shape=_kept, kinds="fib", rank=2)
op(
    "windows",
    "{a}.unfold(-1, 1, 2)[..., 0]",
    _same,
    shape=_last("[::2]", int),
    rank=1,
    filled=True,
    **_VIEW,
)
op("move-axis", "{a}.movedim(0, -1)", _same, shape=lambda s: (*s[1:], s[0]), rank=2, **_VIEW)
op("first-split", "{a}.tensor_split([1], -1)[0]", _same, **_KEEPDIM, **_VIEW)
op(
    "cond",
    "torch.cond({a}.sum() > 0, lambda v: v + 1, lambda v: v * 2, ({a}.contiguous(),))",
    lambda a: a * Range(3),
    0.3,
    shape=_kept,
    kinds="f",
    rank=1,
    jumps=True,
    filled=True,
)


@statement("tensors", 10)
def operate(b: Builder) -> Tensor:
    """Apply a short chain of operations, which the compiler may fuse."""
    tensor = inputs.new_tensor(b) if b.maybe("operand.new-first", 0.3) else b.find(Tensor)
    for _ in range(b.pick(1, 1, 2, 3, 4)):
        tensor = OPERATIONS(b, tensor)
        if b.maybe("output.intermediate", 0.1):
            b.show(tensor.name)
    return tensor


def finish(b: Builder, first: Tensor) -> None:
    """Dynamo compiles no function without a tensor operation, so make sure of one."""
    name = b.name("t")
    b.add(
        Tensor(name, first.dtype, first.shape, Range(64, 1), place=Place.BODY),
        f"{name} = {first} + 9",
    )


incidental("operand.*", "output.intermediate")
