"""Callables of one value, in the forms that Python offers, and calls to them."""

from dataclasses import replace
from typing import Any

from generators.builder import Builder, require
from generators.families.numbers import scalar_uses
from generators.families.wrappers import wrapped
from generators.features import Group, statement
from generators.model import Place
from generators.values import Function, Number, Range, Tensor

FORMS: Group[[], Function] = Group("function")

_GAIN = Range(3)


def _form(label: str, source: str, weight: float = 1.0, support: str = "", **traits: Any) -> None:
    """Register a way to define `{f}`. `support` defines its class or factory `{C}`."""

    def build(b: Builder) -> Function:
        names = {"f": b.name("scale"), "k": b.pick(2, 3), "C": ""}
        if support:
            names["C"] = b.name("Scaler" if "class " in support else "make_scale")
            b.define(support.format(**names), str(names["C"]))
        code = source.format(**names)
        place = b.place_for(code, Place.SETUP if "nn.Module" in support else Place.BODY)
        function = Function(str(names["f"]), _GAIN, place=place)
        return b.add(replace(function, **traits), code)

    FORMS.add(weight, label)(build)


def _class(body: str, bases: str = "") -> str:
    return f"class {{C}}{bases}:\n    gain = {{k}}\n\n    {body}"


_METHOD = "(self, v):\n        return v * self.gain"
_form("def", 'def {f}(v):\n    """Multiply by {k}."""\n    return v * {k}', 8)
_form(
    "annotated",
    "def {f}(v: int, gain: int = {k}, *, bias=1) -> int:\n    return v * gain + bias",
    2,
)
_form("lambda", "{f} = lambda v: v * {k} - 1")
_form("with-attribute", "def {f}(v):\n    return v * {k}\n\n{f}.unit = 5")
_form("recursive", "def {f}(v, depth={k}):\n    return v if depth == 1 else v + {f}(v, depth - 1)")
_form(
    "closure",
    "{f} = {C}({k})",
    2,
    "def {C}(gain):\n    def scale(v):\n        return v * gain\n\n    return scale",
)
_form("method", "{f} = {C}().scale", 1, _class(f"def scale{_METHOD}"))
_form(
    "classmethod",
    "{f} = {C}.scale",
    1,
    _class("@classmethod\n    def scale(cls, v):\n        return v * cls.gain"),
)
_form(
    "staticmethod",
    "{f} = {C}().scale",
    1,
    _class("@staticmethod\n    def scale(v):\n        return v * {k}"),
)
_form("callable-object", "{f} = {C}()", 1, _class(f"def __call__{_METHOD}"), named=False)
_form("module", "{f} = {C}()", 1, _class(f"def forward{_METHOD}", "(torch.nn.Module)"), named=False)
_form(
    "inherited",
    "{f} = {C}().scale",
    1,
    f"class {{C}}Base:\n    gain = {{k}}\n\n    def scale{_METHOD}\n\n"
    "class {C}({C}Base):\n    def scale(self, v):\n        return super().scale(v) + 1",
)
_form(
    "cooperative",
    "{f} = {C}().scale",
    1,
    f"class {{C}}Root:\n    gain = 2\n\n    def scale{_METHOD}\n\n"
    "class {C}Left({C}Root):\n    def scale(self, v):\n        return super().scale(v) + 1\n\n"
    "class {C}Right({C}Root):\n    def scale(self, v):\n        return -super().scale(v)\n\n"
    "class {C}({C}Left, {C}Right):\n    pass",
)
_form(
    "cached-method",
    "{f} = {C}().scale",
    1,
    _class(f"@functools.lru_cache(maxsize=4)\n    def scale{_METHOD}"),
    takes="int",
)
_form(
    "partialmethod",
    "{f} = {C}().scale",
    0.4,
    _class(
        "def times(self, gain, v):\n        return v * gain\n\n"
        "    scale = functools.partialmethod(times, {k})"
    ),
    named=False,
)
_form(
    "constructor",
    "{f} = {C}",
    0.4,
    _class("def __new__(cls, v):\n        return v * cls.gain"),
    named=False,
)
_form(
    "unbound-method",
    "{f} = functools.partial({C}.scale, {C}())",
    0.4,
    _class(f"def scale{_METHOD}"),
    named=False,
)
_form(
    "from-property",
    "{f} = {C}().scale",
    0.4,
    _class("@property\n    def scale(self):\n        return lambda v: v * self.gain"),
)
_form("operator", "{f} = functools.partial(operator.mul, {k})", named=False)
_form("random-seeded", "{f} = lambda v: v * (random.random() < 2) * {k}", 0.2, pure=False)
_form("builtin", "{f} = abs", 0.5)
_form("torch-function", "{f} = torch.neg", 0.5, takes="tensor")
_form("tensor-method", "{f} = torch.Tensor.neg", 0.5, takes="tensor")
_form("methodcaller", '{f} = operator.methodcaller("mul", {k})', 0.4, takes="tensor", named=False)


def function(b: Builder, least_wrappers: int = 0) -> Function:
    """A function in scope or a new one, under a stack of wrappers."""
    known = any(isinstance(value, Function) for value in b.draft.values.values())
    f = b.find(Function) if b.chance("reuse", 0.3) and known else FORMS(b)
    f = wrapped(b, f, max(least_wrappers, b.pick(0, 1, 1, 2, 2, 3)))
    if f.place < Place.BODY and b.maybe("function.passed-in", 0.15):
        name = b.name("op")
        f = b.add(replace(f, name=name, place=Place.ARGUMENT), f"{name} = {f}")
    return f


def operand(b: Builder, f: Function) -> Tensor | Number:
    """Something that the function accepts."""
    if f.takes == "int":
        name = b.name("s")
        return b.add(Number(name, "int", Range(5)), f"{name} = {b.pick(2, 3, 5)}")
    numbers = [v for v in b.draft.values.values() if isinstance(v, Number) and not v.range.wild]
    if f.takes == "any" and numbers and b.maybe("call.on-number", 0.3):
        return b.find(Number, lambda s: s in numbers and s.kind != "bool")
    return b.plain_tensor(most=500)


def grown(f: Function, values: Range) -> Range:
    """The range of the function's results."""
    return (values + Range(1)) * f.gain


_CALLS = {
    "direct": "{f}({v})",
    "starred": "{f}(*[{v}], **{{}})",
    "dunder": "{f}.__call__({v})",
    "mapped": "list(map({f}, [{v}]))[0]",
    "comprehension": "[g({v}) for g in ({f}, {f})][1]",
    "reduced": "functools.reduce(lambda v, g: g(v), [{f}], {v})",
    "from-dict": '{{"go": {f}}}["go"]({v})',
    "unwrapped": 'getattr({f}, "__wrapped__", {f})({v})',
}


@statement("wrappers", 7)
def call(b: Builder) -> None:
    """Call a wrapped function, and let its result flow on."""
    f = function(b, least_wrappers=1)
    v = operand(b, f)
    form = b.variant("call", _CALLS, 0.3)
    require("__wrapped__" not in form or f.wrapper)
    result = b.derive(v, form.format(f=f, v=v), grown(f, v.range))
    if isinstance(result, Number):
        scalar_uses.consume(b, result)
    if f.named and not b.has("compiler-wrapper") and b.maybe("attribute.logged-name", 0.3):
        b.observe(f'getattr({f}, "__name__", None)')


def _made_in_trace(b: Builder) -> Function:
    """A function with every part that has to be rebuilt when it leaves the trace."""
    name, gain = b.name("scale"), b.name("gain")
    code = (
        f"{gain} = 2\n\ndef {name}(v: int, shift=1, *, bias=2) -> int:\n"
        f'    """Scale and shift."""\n    return v * {gain} + shift - bias'
    )
    return b.add(Function(name, _GAIN), code, gain)


@statement("wrappers", 2.5)
def return_function(b: Builder) -> None:
    """Return a function from the trace, and use it outside."""
    f = _made_in_trace(b) if b.maybe("defined.in-trace", 0.4) else function(b)
    name = b.name("made")
    b.emit(Place.BODY, f"{name} = {f}", name)
    argument = "torch.ones(2, device=device)" if f.takes == "tensor" else "3"
    uses = {
        "called": f"{name}({argument})",
        "name": f'getattr({name}, "__name__", None), getattr({name}, "__doc__", None)',
        "qualified-name": f'getattr({name}, "__qualname__", None)',
        "type": f"type({name}).__name__",
        "attributes": f'hasattr({name}, "__wrapped__"), getattr({name}, "unit", None)',
        "defaults": f'getattr({name}, "__defaults__", 0), getattr({name}, "__kwdefaults__", 0)',
        "annotations": f'getattr({name}, "__annotations__", None)',
    }
    use = b.variant("returned", uses, 0.7)
    require(not b.has("compiler-wrapper") or use == uses["called"])
    b.observe(use, place=Place.AFTER)
