"""Numbers at work in tensor operations: as bounds, fills, exponents, keywords and sizes."""

from collections.abc import Callable

from generators.builder import Builder, require
from generators.families import inputs
from generators.families.events import turns
from generators.families.numbers import scalars
from generators.features import Group, statement
from generators.model import Place
from generators.values import WILD, Number, Range, Tensor

USES: Group[[Number, Tensor], Tensor] = Group("use")


def _use(
    name: str,
    source: str,
    grow: Callable[[Range, Range], Range],
    weight: float = 1.0,
    kinds: str = "float int",
    wild: bool = False,
    jumps: bool = False,
    filled: bool = False,
) -> None:
    """Register a use of the number `{s}` with the float tensor `{t}`, whose type the result has."""

    def build(b: Builder, s: Number, t: Tensor) -> Tensor:
        require(s.kind in kinds.split() and (wild or not s.range.wild))
        require(not jumps or (s.range.held_in(t.dtype).exact and t.range.exact))
        require(not (s.unbacked and " if " in source) and not (filled and b.frame.may_be_empty))
        grown = WILD if s.range.wild else grow(t.range, s.range.held_in(t.dtype))
        require(not s.range.overflows(t.dtype) and not (s.range.wild and t.dtype[-2:] == "16"))
        return b.derive(t, source.format(s=s, t=t), grown)

    USES.add(weight, name)(build)


def _smooth(t: Range, s: Range) -> Range:
    return (t * s + t).rounded()


_ANY = "float int bool"
_PLUS, _TIMES, _EITHER = Range.__add__, Range.__mul__, Range.__or__
_use("add", "{t} + {s}", _PLUS, 2, _ANY, wild=True)
_use("multiply", "{t} * {s}", _TIMES, 2, _ANY, wild=True)
_use("subtract-from", "{s} - {t}", _PLUS, wild=True)
_use("divide", "({t}.abs() + 1) / {s}", lambda t, s: WILD, wild=True, jumps=True)
_use("clamp-max", "{t}.clamp(max={s})", _EITHER, 2)
_use("clamp-both", "torch.clamp({t}, -4.0, {s})", lambda t, s: t | s | Range(4))
_use("clamp-min", "{t}.clamp_min({s})", _EITHER)
_use("fill", "{t}.clone().fill_({s})", _EITHER, kinds=_ANY, wild=True)
_use("full-like", "torch.full_like({t}, {s}) + {t}", _PLUS, kinds=_ANY, wild=True)
_use("new-full", "{t}.new_full({t}.shape, {s})", _EITHER, wild=True)
_use("masked-fill", "{t}.masked_fill({t} > 0, {s})", _EITHER, jumps=True)
_use("where", "torch.where({t} > 0, {t}, {s})", _EITHER, jumps=True)
_use("pad", "F.pad({t}[None], (1, -1), value={s})[0]", _EITHER, 0.5, filled=True)
_use("tensor", "{t} + torch.tensor({s}, dtype={t}.dtype, device={t}.device)", _PLUS, wild=True)
_use("scalar-tensor", "{t} * torch.scalar_tensor({s}, dtype={t}.dtype)", _TIMES, 0.5, wild=True)
_use("compare", "({t} >= {s}).to({t}.dtype)", lambda t, s: Range(1), jumps=True)
_use("exponent", "({t}.sigmoid() + 1) ** ({s} / 16)", lambda t, s: WILD)
_use("base", "(abs({s}) + 1) ** {t}.tanh()", _smooth, 0.5)
_use(
    "remainder",
    "{t} % (abs({s}) + 1)",
    lambda t, s: (t + s + Range(1)).rounded(),
    0.3,
    "int",
    jumps=True,
)
_use("alpha", "torch.add({t}, {t}, alpha={s})", lambda t, s: t * s + t)
_use("add-with-alpha", "torch.add({t}, {s}, alpha=-3)", lambda t, s: t + s * Range(3))
_use("sub-with-alpha", "torch.sub({t}, {s}, alpha=2)", lambda t, s: t + s + s, 0.5)
_use("value", "torch.addcmul({t}, {t}, {t}, value={s})", lambda t, s: t * t * s + t, 0.5)
_use("weight", "torch.lerp({t}, {t} * 2, {s})", lambda t, s: (t * s + t) * Range(2), 0.5, "float")
_use("slope", "F.leaky_relu({t}, {s})", _TIMES, 0.5, "float")
_use("threshold", "F.threshold({t}, 0.5, {s})", _EITHER, 0.5, jumps=True)
_use("elu-alpha", "F.elu({t}, alpha={s})", _smooth, 0.5, "float")
_use("nan-to-num", "torch.nan_to_num({t} / {t}, nan={s})", _smooth, 0.5, "float", jumps=True)
_use("in-place", "{t}.clone().mul_({s}).add_({s})", lambda t, s: t * s + s, wild=True)
_use("branch", "{t} - 1 if {s} else {t} + 1", lambda t, s: t + Range(1), 3, "bool")
_use("roll", "{t}.roll({s})", lambda t, s: t, 0.5, "int")
_use(
    "arange",
    "{t} + torch.arange({s} % 4 + 2, device={t}.device).sum()",
    lambda t, s: t + Range(10),
    1,
    "int",
)
_use("rsub-alpha", "torch.rsub({t}, {s}, alpha=2)", lambda t, s: t + t + s, 0.4)
_use("fmod", "torch.fmod({t}, abs({s}) + 1)", _EITHER, 0.4, "int", jumps=True)
_use("equal", "({t} == {s}).to({t}.dtype)", lambda t, s: Range(1), 0.5, jumps=True)
_use("copysign", "torch.copysign({t}, {s})", _EITHER, 0.4, jumps=True)
_use("hardtanh", "F.hardtanh({t}, -abs({s}) - 1, 2.0)", lambda t, s: t | s + Range(2), 0.3, "float")
_use(
    "softplus",
    "F.softplus({t}, beta=abs({s}) + 1)",
    lambda t, s: (t + Range(1)).rounded(),
    0.3,
    "float",
)
_use("assign", "{t}[None].index_fill(0, {t}.new_zeros(1).long(), {s})[0]", _EITHER, 0.4)
_use("foreach", "torch._foreach_mul([{t}, {t} + 1], {s})[0]", _TIMES, 0.5)
_use("foreach-list", "torch._foreach_add([{t}, {t}], [1.0, {s}])[1]", _PLUS, 0.3, "float")
_use("listed", "{t} + torch.tensor([{s}, 1], dtype={t}.dtype, device={t}.device)[0]", _PLUS, 0.5)
_use(
    "product-alpha",
    "{t} + torch.addmm({t}.new_ones(2, 2), {t}.new_ones(2, 2), {t}.new_ones(2, 2),"
    " beta={s}, alpha={s})[0, 0]",
    lambda t, s: t + s * Range(3),
    0.15,
)
_use(
    "linspace",
    "{t} + torch.linspace(0, {s}, 3, dtype={t}.dtype, device={t}.device)[1]",
    lambda t, s: (t + s).rounded(),
    0.3,
)

# With an integer tensor, the number's Python type decides the result's dtype.
_WITH_INTEGERS = {
    "add": "{t} + {s}",
    "multiply": "{t} * {s}",
    "compare": "{t} < {s}",
    "equal": "{t} == {s}",
    "flags": "({t} > 0) * {s}",
    "clamp": "{t}.clamp(min={s} + 0)",
    "where": "torch.where({t} > 0, {t}, {s})",
    "two-numbers": "torch.where({t} > 0, {s}, 2)",
    "fill": "{t}.clone().fill_({s})",
    "masked-fill": "{t}.masked_fill({t} > 0, {s})",
    "full-like": "torch.full_like({t}, {s}) * 2",
    "full": "torch.full((2,), {s}, device={t}.device)",
    "tensor": "torch.tensor({s}, device={t}.device)",
    "floor-divide": "{t} // -(math.floor(abs({s})) + 1)",
    "remainder": "{t} % -(math.floor(abs({s})) + 1)",
    "power": "{t} ** (math.floor({s}) % 3)",
}


def number(b: Builder) -> Number:
    """A number in scope or a new one, perhaps after some arithmetic."""
    known = any(isinstance(value, Number) for value in b.draft.values.values())
    s = b.find(Number) if b.chance("reuse", 0.5) and known else scalars.SOURCES(b)
    for _ in range(b.pick(0, 0, 1, 1, 2)):
        if b.use("item.arithmetic"):
            s = scalars.ARITHMETIC(b, s)
    return s


def _partner(b: Builder, s: Number) -> Tensor:
    """A tensor for a number to act on, wide enough to show all of its bits."""
    t = b.plain_tensor(most=200)
    if (s.range.bits or 0) > 24 and t.dtype != "float64":
        name = b.name("t")
        t = b.add(Tensor(name, "float64", t.shape, t.range), f"{name} = {t}.double()")
    return t


def consume(b: Builder, s: Number) -> Tensor:
    """Let a number act on a tensor."""
    return USES(b, s, _partner(b, s))


@statement("item", 3)
def float_from_tensor(b: Builder) -> None:
    """Read a float with `.item()`, and use it."""
    consume(b, scalars.from_tensor(b, "float"))


@statement("item", 10)
def use_number(b: Builder) -> None:
    """Use a number once, or twice in different roles."""
    s = number(b)
    if s.kind == "int" and s.unbacked and b.maybe("item.check", 0.3):
        b.emit(Place.BODY, f"torch._check({s} <= {int(s.range.bound)})", writes=(s.name,))
    consume(b, s)
    if b.maybe("item.second-use", 0.5):
        consume(b, s)


@statement("item", 8)
def formulas(b: Builder) -> None:
    """Compute several things from one number, which costs little more than one."""
    source = scalars.SOURCES(b)
    if b.maybe("item.second-number", 0.3):
        with b.inside(b.ask("second")):
            scalars.SOURCES(b)
    for _ in turns(b, 3, 4, 5):
        with b.attempt(), b.inside(b.ask("formula")):
            s = scalars.ARITHMETIC(b, source)
            if b.chance("any use", 0.3):
                consume(b, s)
            else:
                t = _partner(b, source)
                require(t.dtype in ("float32", "float64"))
                b.observe(f"{t} + {s}")
                if not (t.range + s.range).held_in(t.dtype).exact:
                    b.note("inexact")


@statement("item", 3)
def with_integers(b: Builder) -> None:
    """Let a number act on a tensor of integers."""
    s = number(b)
    require(s.range.exact and (s.range.bits or 0) <= 8 and s.range.bound <= 1000)
    require(not (s.unbacked and s.kind == "bool"))  # torch branches on a flag to convert it
    t = inputs.new_tensor(b, b.pick("int64", "int32"))
    b.observe(b.variant("integers", _WITH_INTEGERS, 0.9).format(t=t, s=s))


@statement("item", 1)
def type_changes(b: Builder) -> None:
    """An argument keeps its value, or nearly, while it turns from one type into another."""
    name, t = b.name("k"), inputs.new_tensor(b, "int64")
    order = b.ranked("values", [(value, 1.0) for value in ("1", "1.0", "True", "2", "2.0", "2.5")])
    b.emit(Place.ARGUMENT, f"{name} = {order[0]}", name)
    for call in range(1, b.frame.calls):
        b.change(call, f"{name} = {order[call]}", name)
    b.observe(b.variant("integers", _WITH_INTEGERS, 0.9).format(t=t, s=name))


@statement("item", 2)
def return_number(b: Builder) -> None:
    """Return a number as it is."""
    b.show(b.derive(s := number(b), s.name, s.range).name)


@statement("item", 1)
def tensor_as_scalar(b: Builder) -> None:
    """Pass a tensor of one element where a number is expected."""
    level, values = scalars.scalar_tensor(b, "float")
    t = b.plain_tensor(most=200)
    require(not values.wild and t.shape)
    uses = {
        "multiply": f"{t} * {level}",
        "full": f"torch.full({t}.shape, {level}, dtype={t}.dtype, device={t}.device)",
        "fill": f"{t}.clone().fill_({level})",
        "alpha": f"torch.add({t}, 1, alpha={level})",
    }
    code = b.variant("as-scalar", uses, 0.8)
    result = b.derive(t, code, t.range * values + values)
    b.emit(Place.SETUP, "torch._dynamo.config.capture_scalar_outputs = True", writes=(result.name,))


@statement("item", 1)
def size_from_number(b: Builder) -> None:
    """Slice, or make a tensor, with a length that is read from a tensor."""
    s, t = scalars.from_tensor(b, "int"), b.find(Tensor, lambda t: t.shape and not t.grad)
    uses = {
        "slice": f"{t}[..., :{s}] * 2",
        "slice-from": f"{t}[..., {s}:] * 2",
        "ones": f"{t}.new_ones(abs({s}))",
        "repeat": f"{t}.flatten().repeat({s} % 3)",
    }
    b.observe(b.variant("sized", uses, 0.75))
