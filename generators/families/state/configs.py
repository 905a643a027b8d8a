"""Payloads with structure, such as programs use for their settings and batches."""

from generators.families.state.holders import IT
from generators.families.state.payloads import add_payload

_FIELDS = "\n    gain: object\n    bias: object = 1"
_RECORD = {
    "field": f"{{t}} * {IT}.gain + {IT}.bias",
    "equal": f"{{t}} + 1 + ({IT} == {{C}}(2))",
    "field-type": f"type({IT}.gain).__name__",
    "returned": IT,
}
_REPLACED = {"field": "{C}(5)", "default": "{C}(2, 3)", "equal": "{C}(2.0)"}
add_payload(
    "frozen-dataclass",
    "{C}(2)",
    _REPLACED,
    _RECORD | {"replaced": f"dataclasses.replace({IT}, bias=4).gain"},
    0.8,
    f"@dataclasses.dataclass(frozen=True)\nclass {{C}}:{_FIELDS}",
)
add_payload(
    "named-tuple",
    "{C}(2)",
    _REPLACED | {"reordered": 'collections.namedtuple("Other", "bias gain")(2, 1)'},
    _RECORD | {"unpacked": f"[*{IT}]"},
    0.8,
    f"class {{C}}(typing.NamedTuple):{_FIELDS}",
)
add_payload(
    "equal-objects",
    "{C}(2)",
    {"other": "{C}(5)"},
    {"field": f"{{t}} * {IT}.gain", "as-key": f"[key.gain for key in {{{IT}: 0}}]"},
    0.4,
    "@dataclasses.dataclass(frozen=True)\nclass {C}:\n"
    "    gain: int = dataclasses.field(compare=False)",
)
add_payload(
    "namespace",
    "types.SimpleNamespace(a=1, b=2)",
    {"added": f"{IT}.c = 5", "deleted": f"del {IT}.b", "value": f"{IT}.a = 5"},
    {"items": f"list(vars({IT}).items())", "keywords": f"dict(**{IT}.__dict__)"},
    0.5,
)
add_payload(
    "nested",
    "dict(sizes=[1, (2, 3)], more=dict())",
    {
        "leaf": f'{IT}["sizes"][1] = (2, 4)',
        "kind": f'{IT}["sizes"][1] = [2, 3]',
        "filled": f'{IT}["more"]["a"] = 4',
    },
    {
        "leaves": f"torch.utils._pytree.tree_leaves({IT})",
        "mapped": f"torch.utils._pytree.tree_map(lambda n: n + 1, {IT})",
        "deep-copy": f"copy.deepcopy({IT})",
        "equal": f"{IT} == dict(sizes=[1, (2, 3)], more=dict())",
    },
    0.8,
)
add_payload(
    "number-keys",
    "{1: 2, 3: 4}",
    {"equal-key": "{True: 2, 3: 4}", "reordered": "{3: 4, 1: 2}", "other-key": "{1: 2, 5: 4}"},
    {"keys": f"list({IT})", "greatest": f"{{t}} * max({IT})", "get": f"{IT}.get(3)"},
    0.6,
)
add_payload(
    "default-dict",
    "collections.defaultdict(int)",
    {"factory": "collections.defaultdict(float)", "filled": f'{IT}["a"] = 5'},
    {"missing": f'{IT}["a"]', "copied": f'{IT}.copy()["a"]'},
    0.4,
)
add_payload(
    "bounded-deque",
    "collections.deque([1, 2], 2)",
    {"limit": "collections.deque([1, 2], 3)"},
    {"limit": f"{IT}.maxlen", "appended": f"{IT}.append(3), list({IT})"},
    0.3,
)
add_payload(
    "names",
    '{"q", "k"}',
    {"other": '{"q", "v"}', "add": f'{IT}.add("v")', "frozen": 'frozenset("qk")'},
    {"contains": f'"v" in {IT}', "algebra": f'{IT} - {{"q"}}', "subset": f'{IT} <= set("qk")'},
    0.4,
)
add_payload(
    "int-enum",
    "{C}.LOW",
    {"other": "{C}.HIGH", "plain": "2"},
    {"scaled": f"{{t}} * {IT}", "identity": f"{IT} is {{C}}.LOW", "key": f"{{2: 7}}.get({IT})"},
    0.4,
    "class {C}(enum.IntEnum):\n    LOW = 2\n    HIGH = 5",
)
add_payload(
    "shape",
    "torch.Size([2, 3])",
    {"other": "torch.Size([3, 2])", "longer": "torch.Size([2, 3, 1])", "tuple": "(2, 3)"},
    {"made": f"{{t}}.new_ones({IT})", "joined": f"{IT} + (1,)", "product": f"math.prod({IT})"},
    0.5,
)
add_payload(
    "context",
    "torch.no_grad",
    {"other": "torch.enable_grad", "null": "contextlib.nullcontext"},
    {"entered": f"{{C}}({IT})"},
    0.4,
    "def {C}(context):\n    with context():\n        return torch.is_grad_enabled()",
)
add_payload(
    "limits",
    "torch.finfo(torch.float16)",
    {"other": "torch.finfo(torch.bfloat16)", "integer": "torch.iinfo(torch.int8)"},
    {"greatest": f"{IT}.max", "least": f"{IT}.min"},
    0.3,
)
add_payload(
    "configured-layer",
    "torch.nn.LeakyReLU(0.5)",
    {"other": "torch.nn.LeakyReLU(0.25)", "attribute": f"{IT}.negative_slope = 2.0"},
    {"called": f"{IT}({{t}})"},
    0.5,
)
add_payload(
    "builtin-method",
    "dict(a=2).get",
    {"owner": "dict(a=5).get", "entry": f'{IT}.__self__["a"] = 5'},
    {"called": f'{{t}} * {IT}("a")'},
    0.3,
)
