"""What a kernel computes, the arguments that it needs for that, and how its source is written."""

from dataclasses import replace

from generators.builder import Builder, require
from generators.families.kernels.draft import Kernel, Parameter, constexpr
from generators.families.numbers import scalars
from generators.features import Group
from generators.model import Place
from generators.values import Number, Range, Tensor

TERMS: Group[[Kernel], None] = Group("term")


def _term(
    label: str,
    code: str,
    grow: Range,
    weight: float = 1.0,
    *parameters: Parameter,
    support: str = "",
) -> None:
    """Register lines that multiply `|v| + 1` by `grow` at most. `support` defines `{X}`."""

    def build(b: Builder, k: Kernel) -> None:
        require(not any(k.has(parameter.name) for parameter in parameters))
        name = b.name("Mode" if "class" in support else "helper" if "def " in support else "SHIFT")
        if support:
            b.emit(Place.MODULE, support.replace("{X}", name), name)
        for p in parameters:
            k.parameters.append(replace(p, argument=p.argument.replace("{X}", name)))
        k.terms += code.replace("{X}", name).splitlines()
        k.values = (k.values + Range(1)) * grow

    TERMS.add(weight, label)(build)


_TWICE = "@triton.jit\ndef {X}(v):\n    return v * 2"
_FLIP = "if MODE == {}:\n    v = 1 - v"
_term("add-one", "v = v + 1", Range(1), 3)
_term("where", "v = tl.where(v > 0, v * 2, v)", Range(2))
_term("loop", "for _ in range(n % 3):\n    v = v + 1", Range(2))
_term("static-loop", "for i in tl.static_range(3):\n    v = v + i", Range(3), 0.5)
_term("math", "v = tl.exp(-tl.abs(v.to(tl.float32)))", Range(1, None), 0.5)
_term("libdevice", "v = libdevice.tanh(v.to(tl.float32))", Range(1, None), 0.5)
_term("helper", "v = {X}(v)", Range(2), 1.5, support=_TWICE)
_term(
    "helper-alias",
    "v = {X}(v)",
    Range(2),
    0.4,
    support=_TWICE.replace("{X}", "{X}_impl") + "\n\n\n{X} = {X}_impl",
)
_term(
    "nested-helpers",
    "v, w = {X}(v)\nv = v + w",
    Range(3),
    0.6,
    support=_TWICE.replace("{X}", "{X}_inner")
    + "\n\n\n@triton.jit\ndef {X}(v):\n    return {X}_inner(v), v",
)
_term(
    "helper-default",
    "v = {X}(v)",
    Range(3),
    0.4,
    support="@triton.jit\ndef {X}(v, GAIN: tl.constexpr = 3):\n    return v * GAIN",
)
_term("global", "v = v + {X}", Range(3), support="{X} = tl.constexpr(3)")
_term(
    "global-float",
    "v = tl.maximum(v, {X}) + 1",
    Range(1),
    0.4,
    support='{X} = tl.constexpr(float("-inf"))',
)
_term("global-dtype", "v = v.to({X}) + 1", Range(1), 0.4, support="{X} = tl.constexpr(tl.float32)")
_term("module-alias", "v = {X}.abs(v)", Range(1), 0.4, support="import triton.language as {X}")
_term(
    "imported-name",
    "v = {X}(v, 0)",
    Range(1),
    0.4,
    support="from triton.language import maximum as {X}",
)
_term("float", "v = v * gain", Range(2, 1), 1, Parameter("gain", "1.5"))
_term("typed-float", "v = v * gain", Range(2, 1), 0.4, Parameter("gain", "1.5", "tl.float32"))
_term("bool", "if flag:\n    v = v + 1", Range(1), 0.7, Parameter("flag", "True"))
_term("none", "if bias is None:\n    v = v + 1", Range(1), 0.7, Parameter("bias", "None"))
_term("default", "v = v + extra", Range(2), 0.7, Parameter("extra", default="2"))
_term("tuple", "v = v * pair[0] + pair[1]", Range(3), 0.2, Parameter("pair", "(2, 3)"))
_term("large-int", "v = v + (big >> 32)", Range(2), 0.3, Parameter("big", "2**33"))
_term("constexpr-int", "v = v * MODE", Range(3), 1, constexpr("MODE", "3"))
_term("constexpr-float", "v = v * MODE", Range(1, 1), 0.5, constexpr("MODE", "0.5"))
_term("constexpr-infinity", "v = tl.minimum(v, MODE)", Range(1), 0.3, constexpr("MODE", "math.inf"))
_term("constexpr-bool", _FLIP.format(True), Range(1), 0.5, constexpr("MODE", "True"))
_term("constexpr-text", _FLIP.format('"flip"'), Range(1), 0.5, constexpr("MODE", '"flip"'))
_term("constexpr-none", "if MODE is None:\n    v = 1 - v", Range(1), 0.3, constexpr("MODE", "None"))
_term("constexpr-dtype", "v = v.to(MODE) + 1", Range(1), 0.5, constexpr("MODE", "tl.float32"))
_term("constexpr-tuple", "v = v * MODE[1]", Range(3), 0.2, constexpr("MODE", "(2, 3)"))
_term("constexpr-default", "v = v * MODE", Range(2), 0.5, constexpr("MODE", default="2"))
_term("constexpr-function", "v = MODE(v)", Range(2), 0.2, constexpr("MODE", "{X}"), support=_TWICE)
_term(
    "constexpr-enum",
    _FLIP.format(2),
    Range(1),
    0.4,
    constexpr("MODE", "{X}.FLIP"),
    support="class {X}(enum.IntEnum):\n    KEEP = 0\n    FLIP = 2",
)


_term(
    "helper-global",
    "v = {X}(v)",
    Range(3),
    0.5,
    support="{X}_GAIN = tl.constexpr(3)\n\n\n" + _TWICE.replace("2", "{X}_GAIN"),
)
_term(
    "global-in-default",
    "v = {X}(v)",
    Range(3),
    0.2,
    support="{X}_GAIN = tl.constexpr(3)\n\n\n"
    "@triton.jit\ndef {X}(v, GAIN: tl.constexpr = {X}_GAIN):\n    return v * GAIN",
)
_term(
    "combiner",
    "v = v + tl.reduce(tl.arange(0, 2), 0, {X})",
    Range(1),
    0.4,
    support="@triton.jit\ndef {X}(a, b):\n    return a + b",
)
_term(
    "constexpr-helper",
    "v = v * {X}(2)",
    Range(3),
    0.3,
    support="@triton.constexpr_function\ndef {X}(k):\n    return k + 1",
)
_term("global-tuple", "v = v * {X}[1]", Range(3), 0.3, support="{X} = tl.constexpr((2, 3))")
_term(
    "global-text",
    'if {X} == "on":\n    v = 1 - v',
    Range(1),
    0.3,
    support='{X} = tl.constexpr("on")',
)
_term(
    "global-annotated", "v = v + {X}", Range(3), 0.3, support="{X}: tl.constexpr = tl.constexpr(3)"
)
_term("negative-int", "v = v + below // 2", Range(3), 0.4, Parameter("below", "-5"))
_term("unsigned-int", "v = v + (top >> 62).to(tl.int32)", Range(2), 0.2, Parameter("top", "2**63"))
_term(
    "wide-int", "v = v + ((wide << 31) >> 31)", Range(3), 0.15, Parameter("wide", "3", "tl.int64")
)
_term("whole-float", "v = v + unit / 2", Range(1, 1), 0.4, Parameter("unit", "1.0"))
_term(
    "float-rounding", "v = v + (fine - 1) * 2**30", Range(2), 0.3, Parameter("fine", "1 + 2**-30")
)
_term("false", "if not off:\n    v = v + 1", Range(1), 0.4, Parameter("off", "False"))
_term("infinity", "v = tl.minimum(v, roof)", Range(1), 0.3, Parameter("roof", "math.inf"))
_term("default-overridden", "v = v * MODE", Range(3), 0.5, constexpr("MODE", "3", default="2"))
_term("constexpr-quotes", _FLIP.format('"it\'s"'), Range(1), 0.1, constexpr("MODE", '"it\'s"'))
_term("scan", "v = v + tl.max(tl.cumsum(tl.arange(0, 2), 0), 0)", Range(1), 0.3)
_term("assertion", 'tl.device_assert(n >= 0, "negative size")', Range(1), 0.3)


@TERMS.add(1.5)
def integer(b: Builder, k: Kernel) -> None:
    """Triton turns an integer that is 1 into a constant, unless it is told not to."""
    require(not k.has("step"))
    k.parameters.append(
        Parameter("step", b.variant("integer", {"three": "3", "one": "1", "sixteen": "16"}, 0.7))
    )
    k.terms.append("v = v + step")
    if b.maybe("jit.do-not-specialize", 0.35):
        k.jit_options.append('do_not_specialize=["step"]')
        k.terms[-1] += ".to(tl.float32)"
    k.values += Range(16)


@TERMS.add(4)
def traced_number(b: Builder, k: Kernel) -> None:
    """A number of the trace: a changing argument, a size, or the result of `.item()`."""
    require(not k.has("amount") and "item" in b.frame.families)
    known = any(isinstance(value, Number) for value in b.draft.values.values())
    s = b.find(Number) if known else scalars.SOURCES(b)
    require(s.range.held_in("float32").exact and s.kind != "bool")  # eager passes floats as fp32
    k.inputs["amount"] = s.name
    fixed = not s.unbacked and b.maybe("kernel.number-as-constexpr", 0.25)
    k.parameters.append(constexpr("amount", "amount") if fixed else Parameter("amount", "amount"))
    k.terms.append("v = v + amount")
    k.values += s.range


@TERMS.add(4)
def given_number(b: Builder, k: Kernel) -> None:
    """A literal that the launcher's caller supplies, so that two launches may differ in it."""
    require(not k.has("amount"))
    k.inputs["amount"] = b.variant("given", {"float": "1.5", "int": "3", "one": "1"})
    fixed = b.maybe("kernel.number-as-constexpr", 0.4)
    k.parameters.append(constexpr("amount", "amount") if fixed else Parameter("amount", "amount"))
    k.terms.append("v = v + amount")
    k.values += Range(3, 1)


@TERMS.add(2.5)
def second_tensor(b: Builder, k: Kernel) -> None:
    """Another input, which may be the first one again."""
    require(k.elementwise and not k.has("other"))
    t = b.find(
        Tensor, lambda t: t.shape == k.shape and t.kind == "f" and not t.grad and not t.range.wild
    )
    k.inputs["other"] = t.name
    k.parameters.insert(1, Parameter("other", "other.contiguous()"))
    k.load.append("w = tl.load(other + offs, mask=mask)")
    k.terms.append("v = v - w * 2")
    k.values += t.range * Range(2)


def add_inert_source(b: Builder, k: Kernel) -> None:
    """Source that changes no result, and that Inductor has to carry into its own file."""
    lines = {
        "none": "",
        "docstring": '"""Adds, and then stores."""',
        "single-quoted-docstring": "'''Adds, and then stores.'''",
        "escape": 'tl.static_assert(BLOCK >= 16, "too small\\nuse 16 or more")',
        "backslash-comment": "# see C:\\users\\notes",
        "non-ascii": "# größe: ≥ 16",
        "continuation": "tl.static_assert(BLOCK \\\n    >= 16)",
        "braces": 'tl.static_assert(BLOCK >= 16, "{BLOCK} is %d")',
    }
    k.preamble[:0] = b.variant("source", lines, 0.12).splitlines()
    options = {
        "none": "",
        "debug": "debug=True",
        "no-alignment": 'do_not_specialize_on_alignment=["n"]',
        "noinline": "noinline=False",
    }
    k.jit_options += filter(None, [b.variant("jit", options, 0.06)])
