"""Values that change between calls, and readings of them that show the change."""

from dataclasses import dataclass, replace

from generators.builder import Builder
from generators.families.state.holders import IT
from generators.features import Group
from generators.model import Place


@dataclass(frozen=True)
class Payload:
    """A value, what it becomes, and how to read it. `{t}` in the reading is a float tensor."""

    before: str
    after: str
    """A new value, or a statement that changes `IT` in place."""
    reading: str

    @property
    def in_place(self) -> bool:
        return IT in self.after


PAYLOADS: Group[[], Payload] = Group("payload")


def add_payload(
    label: str,
    before: str,
    changes: dict[str, str],
    readings: dict[str, str],
    weight: float = 1.0,
    support: str = "",
) -> None:
    """Register a value with its possible changes and readings. `support` defines `{C}`."""

    def build(b: Builder) -> Payload:
        after, reading = (
            b.variant(f"{label}-{what}", options, 1 - 1 / len(options))
            for what, options in (("change", changes), ("reading", readings))
        )
        payload = Payload(before, after, reading)
        if support:
            name = b.name("Kind")
            b.emit(Place.MODULE, support.replace("{C}", name), name)
            payload = Payload(*(part.replace("{C}", name) for part in vars(payload).values()))
        if not payload.in_place and b.maybe("payload.reversed", 0.3):
            payload = replace(payload, before=payload.after, after=payload.before)
        return payload

    PAYLOADS.add(weight, label)(build)


_SCALED = {"scaled": f"{{t}} * {IT}"}
_NUMERIC = _SCALED | {"returned": IT, "branch": f"{{t}} + 1 if {IT} > 2 else {{t}} - 1"}
_TYPED = {"type": f"type({IT}).__name__", "returned": IT, "full": f"torch.full((2,), {IT})"}
add_payload("int", "2", {"other": "7", "zero": "0", "negative": "-2"}, _NUMERIC, 14)
add_payload(
    "float", "2.0", {"other": "7.5", "nan": "math.nan", "infinite": "math.inf"}, _NUMERIC, 3
)
add_payload("one", "1", {"float": "1.0", "bool": "True"}, _TYPED)
add_payload("same-hash", "-1", {"int": "-2"}, _NUMERIC, 0.3)
add_payload("bool", "True", {"false": "False"}, {"branch": f"{{t}} + 1 if {IT} else {{t}} - 1"}, 2)
add_payload(
    "zero",
    "0.0",
    {"negative": "-0.0"},
    {"divisor": f"({{t}}.abs() + 1) / {IT}", "copysign": f"math.copysign(1, {IT})", "returned": IT},
)
add_payload(
    "close-float",
    "1.0",
    {"next": "1 + 2**-40"},
    {"magnified": f"{{t}}.double() * (({IT} - 1) * 2**40)"},
)
add_payload(
    "complex",
    "complex(1, 2)",
    {"imaginary": "complex(1, 5)", "real": "complex(3, 2)"},
    {"parts": f"{{t}} * {IT}.real + {IT}.imag", "returned": IT},
    0.5,
)
add_payload(
    "nan-complex",
    "complex(math.nan, 2)",
    {"imaginary": "complex(math.nan, 5)"},
    {"part": f"{{t}} + {IT}.imag"},
    0.3,
)
add_payload(
    "optional",
    "None",
    {"number": "3", "zero": "0", "false": "False"},
    {"test": f"{{t}} + ({IT} is None)", "returned": IT},
    4,
)
add_payload(
    "text",
    '"sum"',
    {"other": '"max"', "longer": '"sums"', "bytes": 'b"sum"'},
    {"test": f'{{t}} + ({IT} == "sum")', "length": f"{{t}} + len({IT})", "upper": f"{IT}.upper()"},
)
add_payload(
    "dtype",
    "torch.float32",
    {"other": "torch.float64"},
    {"cast": f"{{t}}.to({IT})", "size": f"{IT}.itemsize"},
)
add_payload(
    "device", 'torch.device("cpu")', {"other": 'torch.device("meta")'}, {"type": f"{IT}.type"}, 0.3
)
add_payload(
    "numpy-scalar", "np.float32(2)", {"value": "np.float32(5)", "type": "np.int64(2)"}, _SCALED, 0.3
)
add_payload(
    "numpy-array",
    "np.arange(3.0)",
    {
        "values": "np.ones(3)",
        "dtype": "np.arange(3)",
        "size": "np.arange(4.0)",
        "in-place": f"{IT}[0] = 5",
    },
    {"tensor": f"torch.from_numpy({IT}) * 2", "numpy": f"{IT} + 1"},
    0.4,
)
add_payload(
    "enum",
    "{C}.LOW",
    {"other": "{C}.HIGH"},
    {
        "value": f"{{t}} * {IT}.value",
        "identity": f"{{t}} + ({IT} is {{C}}.LOW)",
        "name": f"{IT}.name",
    },
    support="class {C}(enum.Enum):\n    LOW = 2\n    HIGH = 5",
)

add_payload(
    "int-subclass",
    "{C}(2)",
    {"other": "{C}(5)", "plain": "2"},
    _SCALED | {"type": _TYPED["type"]},
    0.4,
    support="class {C}(int):\n    pass",
)
add_payload(
    "dispatch-keys",
    "torch.DispatchKeySet(torch.DispatchKey.CPU)",
    {"other": "torch.DispatchKeySet(torch.DispatchKey.Meta)"},
    {"has": f"{IT}.has(torch.DispatchKey.CPU)"},
    0.2,
)

_SEQUENCE = {
    "sum": f"{{t}} * sum({IT})",
    "length": f"{{t}} + len({IT})",
    "copy": f"list({IT})",
    "last": f"{{t}} + {IT}[-1]",
    "contains": f"{{t}} + (4 in {IT})",
    "type": f"type({IT}).__name__",
}
add_payload(
    "tuple",
    "(1, 2)",
    {
        "item": "(1, 4)",
        "longer": "(1, 2, 4)",
        "list": "[1, 2]",
        "floats": "(1.0, 2.0)",
        "size": "torch.Size([1, 2])",
    },
    _SEQUENCE,
    2,
)
_GROWS = {
    "append": f"{IT}.append(4)",
    "item": f"{IT}[1] = 4",
    "reverse": f"{IT}.reverse()",
    "pop": f"{IT}.pop()",
}
add_payload("list", "[1, 2]", _GROWS, _SEQUENCE, 2)
add_payload("deque", "collections.deque([1, 2])", _GROWS, _SEQUENCE, 0.5)
add_payload(
    "empty",
    "[]",
    {"filled": f"{IT}.append(4)", "tuple": "()"},
    {"truth": f"{{t}} + bool({IT})", "type": _SEQUENCE["type"]},
    0.5,
)
add_payload(
    "range",
    "range(3)",
    {"stop": "range(5)", "step": "range(0, 5, 2)", "start": "range(1, 3)"},
    _SEQUENCE,
    0.7,
)
add_payload(
    "slice",
    "slice(0, 2)",
    {"stop": "slice(0, 1)", "step": "slice(0, 2, 2)"},
    {"list": f"[1, 2, 3][{IT}]", "tensor": f"{{t}}.flatten()[{IT}] + 1"},
    0.5,
)
_MEMBERS = {
    "contains": _SEQUENCE["contains"],
    "length": _SEQUENCE["length"],
    "sorted": f"sorted({IT})",
}
add_payload(
    "set",
    "{1, 2}",
    {"add": f"{IT}.add(4)", "other": "{1, 4}", "discard": f"{IT}.discard(1)"},
    _MEMBERS,
)
add_payload("frozenset", "frozenset([1, 2])", {"other": "frozenset([1, 4])"}, _MEMBERS, 0.4)
add_payload("keys", "{1: 0, 2: 0}.keys()", {"other": "{1: 0, 4: 0}.keys()"}, _MEMBERS, 0.3)
_ENTRIES = {
    "value": f'{IT}["a"] = 5',
    "added": f'{IT}["c"] = 5',
    "removed": f'del {IT}["b"]',
    "reordered": f'{IT}["a"] = {IT}.pop("a")',
}
_LOOKUPS = {
    "items": f"list({IT}.items())",
    "first": f"{{t}} * next(iter({IT}.values()))",
    "get": f'{{t}} + {IT}.get("c", 0) + {IT}.get("b", 0)',
    "contains": f'{{t}} + ("c" in {IT}) + 2 * ("b" in {IT})',
    "length": _SEQUENCE["length"],
    "keywords": f"(lambda **given: list(given))(**{IT})",
}
add_payload("dict", "dict(a=1, b=2)", _ENTRIES, _LOOKUPS, 3)
add_payload(
    "ordered-dict",
    "collections.OrderedDict(a=1, b=2)",
    _ENTRIES | {"moved": f'{IT}.move_to_end("a")'},
    _LOOKUPS,
)

_CALLED = {"called": f"{IT}({{t}})"}
add_payload(
    "function",
    "(lambda v, k=2: v * k)",
    {
        "other": "(lambda v: v - 3)",
        "code": f"{IT}.__code__ = (lambda v, k=2: v - k).__code__",
        "torch": "torch.neg",
        "builtin": "abs",
    },
    _CALLED,
    2,
)
add_payload(
    "torch-function",
    "torch.relu",
    {"other": "torch.neg", "method": "torch.Tensor.neg", "op": "torch.ops.aten.neg.default"},
    _CALLED,
)
add_payload(
    "builtin",
    "max",
    {"other": "min", "operator": "operator.add"},
    {"called": f"{{t}} * {IT}(2, 3)"},
    0.5,
)
add_payload(
    "closure",
    "{C}(2)",
    {"cell": "{C}(5)"},
    _CALLED,
    support="def {C}(gain):\n    return lambda v: v * gain",
)
add_payload(
    "cached-function",
    "functools.cache(lambda n: n + 1)",
    {"other": "functools.cache(lambda n: n * 5)"},
    {"called": f"{{t}} * {IT}(2)"},
    0.5,
)
add_payload(
    "partial",
    "functools.partial(torch.add, other=2)",
    {
        "keyword": "functools.partial(torch.add, other=5)",
        "function": "functools.partial(torch.mul, other=2)",
    },
    _CALLED,
)
add_payload(
    "partial-argument",
    "functools.partial(operator.mul, 2)",
    {"other": "functools.partial(operator.mul, 5)"},
    _CALLED,
    0.5,
)
_GAINS = (
    "class {C}:\n    def __init__(self, gain):\n        self.gain = gain\n\n"
    "    def scale(self, v):\n        return v * self.gain\n\n"
    "    def shift(self, v):\n        return v + self.gain"
)
add_payload(
    "method",
    "{C}(2).scale",
    {"owner": "{C}(5).scale", "function": "{C}(2).shift"},
    _CALLED,
    support=_GAINS,
)
add_payload(
    "object",
    "{C}(2)",
    {
        "other": "{C}(5)",
        "subclass": 'type("Sub", ({C},), {"scale": {C}.shift})(2)',
        "attribute": f"{IT}.gain = 5",
    },
    {"method": f"{IT}.scale({{t}})", "exact-type": f"{{t}} + (type({IT}) is {{C}}) + {IT}.gain"},
    support=_GAINS,
)
add_payload(
    "class",
    "int",
    {"other": "float"},
    {"called": f"{IT}(2.5)", "isinstance": f"{{t}} + isinstance(1, {IT})"},
    0.5,
)
add_payload("python-module", "math", {"other": "operator"}, {"pow": f"{IT}.pow(2, 3)"}, 0.3)
add_payload("layer", "torch.nn.ReLU()", {"other": "torch.nn.Hardtanh()"}, _CALLED, 0.5)

_GRID = "torch.arange(4.0, device=device).reshape(2, 2)"
# A graph that is run as it stands suits any tensor. Only what the trace read off one can be stale.
_METADATA = f"{IT}.dtype, {IT}.shape, {IT}.stride(), {IT}.requires_grad"
_METADATA += f", isinstance({IT}, torch.nn.Parameter)"
add_payload(
    "strided-tensor",
    f"{_GRID}.t()",
    {
        "contiguous": _GRID,
        "sliced": f"{_GRID}.repeat(1, 2)[:, ::2]",
        "expanded": f"{_GRID}[:1].expand(2, 2)",
    },
    {"doubled": f"{IT} * 2, {_METADATA}", "tested": f"{IT} + {IT}.is_contiguous()"},
    1.5,
)
add_payload(
    "tensor",
    _GRID,
    {
        "values": f"({_GRID} + 3)",
        "dtype": f"{_GRID}.double()",
        "shape": f"{_GRID}.reshape(1, 4)",
        "rank": f"{_GRID}.flatten()",
        "stride": f"{_GRID}.t()",
        "expanded": f"{_GRID}[:1].expand(2, 2)",
        "offset": "torch.arange(5.0, device=device)[1:].reshape(2, 2)",
        "requires-grad": f"{_GRID}.requires_grad_()",
        "parameter": f"torch.nn.Parameter({_GRID})",
        "negated-view": f"torch._neg_view({_GRID})",
        "transposed-in-place": f"{IT}.t_()",
        "unsqueezed-in-place": f"{IT}.unsqueeze_(0)",
        "requires-grad-in-place": f"{IT}.requires_grad_()",
    },
    {
        "doubled": f"{IT} * 2, {_METADATA}",
        "flattened": f"{IT}.reshape(-1) + {IT}.dim(), {_METADATA}",
        "alone": f"{IT} * 2",
    },
    9,
)
add_payload(
    "tensor-list",
    f"[{_GRID}, {_GRID} + 1]",
    {
        "append": f"{IT}.append({_GRID})",
        "reverse": f"{IT}.reverse()",
        "dtype": f"{IT}[0] = {_GRID}.double()",
    },
    {"stacked": f"torch.cat({IT})", "first": f"{IT}[0] * len({IT})"},
)
