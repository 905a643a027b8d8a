"""Python numbers in the trace: where they come from, and what is computed from them."""

from generators.builder import Builder, require
from generators.features import Group
from generators.model import Place
from generators.values import WILD, Number, Range, Tensor

SOURCES: Group[[], Number] = Group("number")
ARITHMETIC: Group[[Number], Number] = Group("arithmetic")

_ORDINARY = Range(8, 2)
_FLOATS = ("2.5", "0.75", "-1.5", "3.25", "1.0", "0.5", "-2.0", "4.0")
_SWEPT = {
    "float": "(-2.5, -1.5, -1.0, -0.75, -0.5, 0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 3.5)",
    "int": "(-7, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 8)",
    "bool": "(False, True)",
}
"""Both signs, ties in rounding, and the constants that formulas compare with."""
_SPECIAL = {
    "ordinary": ("", _ORDINARY),
    "zero": ("0.0", _ORDINARY),
    "negative-zero": ("-0.0", _ORDINARY),
    "nan": ("math.nan", WILD),
    "infinity": ("-math.inf", WILD),
    "huge": ("3e30", WILD),
    "not-dyadic": ("0.1", Range(8, None)),
}


def _series(b: Builder, kind: str) -> tuple[list[str], Range]:
    """A value for each call. They change, so that a stale one shows."""
    pool = {
        "float": _FLOATS,
        "int": ("3", "7", "2", "10", "-5", "1", "0"),
        "bool": ("True", "False"),
    }
    order = b.ranked("values", [(value, 1.0) for value in pool[kind]])
    values = [order[call % len(order)] for call in range(b.frame.calls)]
    if kind != "float":
        return values, Range(10)
    if b.maybe("value.needs-float64", 0.2):
        return [f"({value} + 2**-35)" for value in values], Range(8, 35)
    special, values_range = b.variant("value", _SPECIAL, 0.25)
    if special:
        call = b.pick(*range(b.frame.calls))
        values[call] = special
        if special == "-0.0":
            values[call - 1] = "0.0"
    return values, values_range


def _changing(b: Builder, name: str, sources: list[str]) -> None:
    for call, source in enumerate(sources[1:], start=1):
        b.change(call, f"{name} = {source}", name)


def _argument(b: Builder, kind: str) -> Number:
    name = b.name("k")
    values, values_range = _series(b, kind)
    number = b.add(Number(name, kind, values_range, place=Place.ARGUMENT), f"{name} = {values[0]}")
    _changing(b, name, values)
    return number


def _captured(b: Builder, kind: str, values: Range, expression: str) -> Number:
    name = b.name("s")
    number = Number(name, kind, values, unbacked=True)
    if b.maybe("item.uncaptured", 0.05):
        b.note("breaks")
    else:
        b.emit(Place.SETUP, "torch._dynamo.config.capture_scalar_outputs = True", writes=(name,))
    return b.add(number, f"{name} = {expression}")


def scalar_tensor(
    b: Builder, kind: str, nesting: str = "{}", *, swept: bool = False
) -> tuple[str, Range]:
    """An argument that holds one changing number. A swept one may take many more values."""
    values, values_range = _series(b, kind)
    dtypes = {
        "float": ("float32", "float64", "float16", "bfloat16"),
        "int": ("int64", "int32", "int8"),
        "bool": ("bool", "bool"),
    }[kind]
    dtype = dtypes[0] if kind == "bool" else b.variant("item-dtype", {d: d for d in dtypes}, 0.35)
    dtype = "float64" if values_range.bits == 35 else dtype
    # No feature, so that it is never muted: without a GPU, nothing shows whether a bug needs it.
    where = "" if b.chance("on-cpu", 0.15) else ", device=device"
    where = where if dtype == dtypes[0] else f", dtype=torch.{dtype}{where}"
    name, made = b.name("level"), f"torch.tensor({nesting}{where})".format
    b.emit(Place.ARGUMENT, f"{name} = {made(values[0])}", name)
    _changing(b, name, [made(value) for value in values])
    if swept:
        loop = f"for value in {_SWEPT[kind]}:\n    {name} = {made('value')}"
        b.emit(Place.SWEEP, loop, writes=(name,))
    return name, values_range


def from_tensor(b: Builder, kind: str) -> Number:
    """A number read out of an argument."""
    reads = {
        "item": ("{}", "{}.item()"),
        "rank-1": ("[{}]", "{}.item()"),
        "rank-2": ("[[{}]]", "{}.item()"),
        "indexed": ("[_, {}]", "{}[1].item()"),
        "transposed": ("[[_, _], [{}, _]]", "{}.t()[0, 1].item()"),
        "tolist": ("[_, {}, _]", "{}.tolist()[1]"),
        "tolist-strided": ("[[_, _], [{}, _]]", "{}[:, 0].tolist()[1]"),
        "tolist-nested": ("[[_, _], [{}, _]]", "{}.tolist()[1][0]"),
        "tolist-scalar": ("{}", "{}.tolist()"),
        "cast": ("{}", kind + "({})"),
    }
    if kind != "int" and b.chance("integers only", 0.85):  # tolist() of others breaks the graph
        reads = {name: way for name, way in reads.items() if "tolist" not in name}
    nesting, read = b.variant("read", reads, 0.4)
    decoy = {"float": "7.0", "int": "9", "bool": "False"}[kind]  # shows if the wrong one is read
    name, values = scalar_tensor(b, kind, nesting.replace("_", decoy), swept=True)
    return _captured(b, kind, values, read.format(name))


@SOURCES.add(4)
def float_item(b: Builder) -> Number:
    return from_tensor(b, "float")


@SOURCES.add(1.5)
def int_item(b: Builder) -> Number:
    return from_tensor(b, "int")


@SOURCES.add(0.3)
def bool_item(b: Builder) -> Number:
    return from_tensor(b, "bool")


@SOURCES.add(1.5)
def computed_item(b: Builder) -> Number:
    require(not b.frame.may_be_empty)
    t = b.plain_tensor("fi", most=64)
    reduction = b.variant("reduced", {"amax": "amax()", "element": "flatten()[-1]"})
    return _captured(b, "float" if t.kind == "f" else "int", t.range, f"{t}.{reduction}.item()")


@SOURCES.add(0.8)
def read_twice(b: Builder) -> Number:
    """Read a tensor before and after it is written to, or read two of its elements."""
    kind = b.pick("float", "int")
    level, values = scalar_tensor(b, kind, "[{0}, 1]")
    require(values.exact and (values.bits or 0) <= 2)
    reads = {
        "other-element": "{0}[0].item() * 2 - {0}[1].item()",
        "written": "{0}[0].item() * 2 - {0}.add_(1)[0].item()",
        "view-written": "[v.item() * 2 - v.neg_().item() for v in [{0}[0]]][0]",
    }
    read = b.variant("second-read", reads, 0.75).format(level)
    return _captured(b, kind, (values + Range(1)) * Range(3), read)


@SOURCES.add(4)
def float_argument(b: Builder) -> Number:
    return _argument(b, "float")


@SOURCES.add(2)
def int_argument(b: Builder) -> Number:
    return _argument(b, "int")


@SOURCES.add(0.3)
def bool_argument(b: Builder) -> Number:
    return _argument(b, "bool")


@SOURCES.add(1.5)
def size(b: Builder) -> Number:
    t = b.find(Tensor, lambda t: t.shape)
    name = b.name("s")
    return b.add(Number(name, "int", Range(t.shape[-1].most)), f"{name} = {t}.shape[-1]")


def _formula(name: str, source: str, kinds: str, result: str = "", **traits: float) -> None:
    """Register arithmetic on `{s}`, and on `{r}`, which is another number.

    The result is within `gain` times the operands' product, with `bits` more fraction bits, unless
    it is `rounded`. What `jumps` needs exact operands, and only what is `wild` takes NaN or
    infinity. What `branches` cannot take a number that was read from a tensor.
    """

    def build(b: Builder, s: Number) -> Number:
        r = b.find(Number, lambda n: not n.range.wild) if "{r}" in source else None
        values = s.range * (r.range if r else Range(1)) * Range(traits.get("gain", 2))
        require(s.kind in kinds.split() and (traits.get("wild") or not s.range.wild))
        require(values.exact or not traits.get("jumps") or s.range.wild)
        require(not (s.unbacked and traits.get("branches")))
        kind = result or ("float" if r and r.kind == "float" else s.kind.replace("bool", "int"))
        if kind != "float":
            values = Range(1 if kind == "bool" else values.bound)
        elif traits.get("rounded") or (values.bits or 0) > 40:
            values = values.rounded()
        else:
            values = values * Range(1, int(traits.get("bits", 0)))
        if traits.get("vast"):
            values = WILD
        new = b.name("s")
        number = Number(new, kind, values, unbacked=s.unbacked or bool(r and r.unbacked))
        return b.add(number, f"{new} = {source.format(s=s, r=r)}")

    ARITHMETIC.add(1.0, name)(build)


_ANY = "float int bool"
_formula("add-one", "{s} + 1", _ANY, wild=True)
_formula("add", "{s} + {r}", _ANY, wild=True)
_formula("subtract", "{s} - {r}", _ANY, wild=True)
_formula("multiply", "{s} * {r}", _ANY, wild=True)
_formula("times-zero", "{s} * 0", _ANY, wild=True)
_formula("negate", "-{s}", "float int", wild=True)
_formula("abs", "abs({s})", "float int", wild=True)
_formula("halve", "{s} / 2", "float int", "float", bits=1, wild=True)
_formula("third", "{s} / 3", "float int", "float", rounded=True)
_formula("square", "{s} ** 2", "int", gain=130)
# torch says that a symbolic float cannot be the base of a power if it is negative.
_formula("float-square", "abs({s}) ** 2", "float", gain=130, bits=6)
_formula("modulo", "{s} % 4", "float int", jumps=True, gain=4)
_formula("negative-modulo", "{s} % -3", "int", gain=3)
_formula("floor-divide", "{s} // 2", "float int", jumps=True)
_formula("negative-floor-divide", "{s} // -3", "int")
_formula("shift", "{s} << 2", "int", gain=4)
_formula("bitwise", "({s} & 6) | 1", "int", gain=8)
_formula("max", "max({s}, {r})", "float int", "float")
_formula("min", "min({s}, 1.5)", "float", bits=1)
_formula("float", "float({s})", _ANY, "float", wild=True)
_formula("int", "int({s})", _ANY, "int", jumps=True)
for _name in ("floor", "ceil", "trunc"):
    _formula(_name, f"math.{_name}({{s}})", "float", "int", jumps=True)
_formula("round", "round({s})", "float", "int", jumps=True)
_formula("round-digits", "round({s}, 1)", "float", jumps=True, rounded=True)
_formula("sqrt", "math.sqrt(abs({s}))", "float int", "float", rounded=True)
_formula("log2", "math.log2(abs({s}) + 1)", "float int", "float", rounded=True)
for _name in ("sin", "tanh", "atan"):
    _formula(_name, f"math.{_name}({{s}})", "float int", "float", rounded=True)
_formula("power", "(abs({s}) + 1) ** 0.5", "float int", "float", rounded=True)
_formula(
    "beyond-int32", "float(math.trunc({s} * 2.0**36))", "float int", "float", jumps=True, vast=True
)
_formula("greater", "{s} > 1", "float int", "bool", jumps=True, wild=True)
_formula("equal", "{s} == {r}", "float int", "bool", jumps=True, wild=True)
_formula("self-compare", "{s} != {s}", "float", "bool", wild=True)
_formula("isnan", "math.isnan({s})", "float", "bool", wild=True, branches=True)
_formula("copysign", "math.copysign(1.0, {s})", "float", jumps=True, branches=True)
_formula(
    "choose",
    "2 if {s} > 1 else 5",
    "float int",
    "int",
    jumps=True,
    branches=True,
    gain=5,
    wild=True,
)
_NUMERIC, _DIVISOR = "float int", "(abs({r}) + 1)"
_formula("divide", "{s} / " + _DIVISOR, _NUMERIC, "float", rounded=True)
_formula("floor-divide-by", "{s} // -" + _DIVISOR, _NUMERIC, jumps=True)
_formula("modulo-by", "{s} % " + _DIVISOR, _NUMERIC, jumps=True)
_formula("floor-divide-into", "-7 // (abs({s}) + 1)", _NUMERIC, jumps=True, gain=7)
_formula("floor-divide-twice", "({s} // 2 - 3) // -2", "int", gain=3)
_formula("floor-divide-sum", "({s} * 6 - 4) // 4", "int", gain=3)
_formula("floor-divide-by-float", "{s} // 0.75", _NUMERIC, "float", jumps=True, gain=3)
_formula("modulo-twice", "({s} - 5) % 6 % 4", "int", gain=4)
_formula("modulo-by-float", "{s} % -1.5", _NUMERIC, "float", jumps=True, bits=1)
_formula("power-of-two", "2 ** ({s} % 4)", "int", gain=8)
_formula("power-of-negative", "(-2) ** ({s} % 3)", "int", gain=4)
_formula("power-of-float", "2.0 ** ({s} % 4 - 2)", "int", "float", bits=2)
_formula("reciprocal", "(abs({s}) + 1) ** -1", _NUMERIC, "float", rounded=True)
_formula("shift-right", "({s} - 4) >> 1", "int", gain=3)
_formula("shift-by", "1 << ({s} % 4)", "int", gain=8)
_formula("xor", "{s} ^ 5", "int", gain=8)
_formula("wide-product", "{s} * 2**31 % 7", "int", gain=7)
_formula("wide-quotient", "({s} * 2**33 + 1) // 2**32", "int")
for _name, _call in {"int": "int", "round": "round", "ceil": "math.ceil"}.items():
    _formula(f"{_name}-of-quotient", _call + "(({s} - 4) / 2)", _NUMERIC, "int", jumps=True, gain=4)
_formula("round-tens", "round({s} * 5, -1)", "int", gain=10)
_formula("clamp", "min(max({s}, -1), 3)", "int")
_formula("mixed-max", "max({s} * 1.0, 2) / 4", _NUMERIC, "float", bits=2)
_formula("sym-min", "torch.sym_min({s}, 2)", "int")
_formula("not", "torch.sym_not({s} > 0)", _NUMERIC, "bool", jumps=True)
_formula("both", "({s} > 0) & ({r} < 3)", _NUMERIC, "bool", jumps=True)
_formula("either", "({s} < 0) | ({s} >= 3)", _NUMERIC, "bool", jumps=True)
_formula("count", "({s} > 0) + ({s} > 2)", _NUMERIC, "int", jumps=True)
_formula("gate", "({s} > 1) * {s}", _NUMERIC, jumps=True)
_formula("select", "torch.sym_ite({s} > 1, {s}, -{s})", _NUMERIC, jumps=True)
_formula("cos", "math.cos({s})", _NUMERIC, "float", rounded=True)
