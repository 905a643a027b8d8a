"""Special methods of user classes: which one Python picks, and what it falls back to."""

from generators.builder import Builder
from generators.families.events import act, class_source, mostly_without
from generators.families.state.changes import change_and_undo
from generators.features import statement
from generators.model import Place

_INIT = "def __init__(self, n):\n    self.n = n"
_OPERATORS = {
    "add": ("+", "add", "radd"),
    "sub": ("-", "sub", "rsub"),
    "mul": ("*", "mul", "rmul"),
    "truediv": ("/", "truediv", "rtruediv"),
    "pow": ("**", "pow", "rpow"),
    "matmul": ("@", "matmul", "rmatmul"),
    "or": ("|", "or", "ror"),
    "and": ("&", "and", "rand"),
    "less": ("<", "lt", "gt"),
    "at-least": (">=", "ge", "le"),
    "equal": ("==", "eq", "eq"),
    "unequal": ("!=", "eq", "ne"),
}


def _operand(b: Builder, made: str) -> str:
    """Name an object, which the trace makes or is given."""
    name = b.name("item")
    place = Place.BODY if b.maybe("amount.made-in-trace", 0.4) else Place.ARGUMENT
    b.emit(place, f"{name} = {made}", name)
    return name


def _answers(b: Builder, owner: str, methods: dict[str, str]) -> list[str]:
    """For each role, a method that says who answered, one that declines, or none."""
    members = {}
    for role, method in methods.items():
        head = f"def __{method}__(self, other):\n    return "
        ways = {
            "answers": f'{head}"{owner}.{method}", self.n',
            "declines": f"{head}NotImplemented",
            "absent": "",
        }
        members[method] = b.variant(f"{role}-method", ways, 0.5)
    return list(members.values())


@statement("wrappers", 2)
def binary_operator(b: Builder) -> None:
    """Apply an operator to a user's object and something else, in either order."""
    t, cls, other = b.plain_tensor(most=200), b.name("Term"), b.name("Other")
    symbol, forward, reflected = b.variant("operator", _OPERATORS, 0.7)
    methods = {"forward": forward, "reflected": reflected}
    if in_place := reflected.startswith("r") and b.maybe("operator.in-place", 0.3):
        methods["in-place"] = f"i{forward}"
    b.define(class_source(cls, _INIT, *_answers(b, cls, methods)), cls)
    partners = {
        "same-class": f"{cls}(3)",
        "subclass": f"{other}(3)",
        "unrelated": f"{other}(4)",
        "number": b.pick("3", "2.5"),
        "none": "None",
        "tensor": "torch.ones(2, device=device)",
    }
    kind = b.variant("partner", {name: name for name in partners}, 0.8)
    if other in partners[kind]:
        header = f"{other}({cls})" if kind == "subclass" else other
        b.define(class_source(header, _INIT, *_answers(b, other, methods)), other)
    left, right = _operand(b, f"{cls}(2)"), _operand(b, partners[kind])
    if b.maybe("operator.swapped", 0.4):
        left, right = right, left
    action = (
        f"{{r}} = {left}\n{{r}} {symbol}= {right}"
        if in_place
        else f"{{r}} = {left} {symbol} {right}"
    )
    act(b, f"{action}\n{{r}} = {{r}}, {t} + 1", "TypeError")


_METHODS = {
    "bool": "def __bool__(self):\n    return self.n > 1",
    "len": "def __len__(self):\n    return self.n",
    "iter": "def __iter__(self):\n    return iter(range(1, self.n + 1))",
    "generator": "def __iter__(self):\n    for i in range(self.n):\n        yield i + 2",
    "getitem": "def __getitem__(self, i):\n    if i >= self.n:\n        raise IndexError(i)\n"
    "    return i * 2",
    "contains": "def __contains__(self, item):\n    return self.n",
    "reversed": "def __reversed__(self):\n    return iter([self.n, 9])",
    "index": "def __index__(self):\n    return self.n",
    "int": "def __int__(self):\n    return self.n + 1",
    "float": "def __float__(self):\n    return self.n + 0.5",
    "eq": 'def __eq__(self, other):\n    return self.n == getattr(other, "n", other)',
    "hash": "def __hash__(self):\n    return self.n",
    "lt": "def __lt__(self, other):\n    return self.n > other.n",
    "str": 'def __str__(self):\n    return "s" * self.n',
    "format": 'def __format__(self, spec):\n    return spec + "f" * self.n',
    "keys": 'def keys(self):\n    return ["a", "b"][: self.n]\n\n'
    "def __getitem__(self, key):\n    return key * 2",
    "echo": "def __getitem__(self, key):\n    return key, self.n",
    "unary": "def __neg__(self):\n    return -self.n\n\ndef __abs__(self):\n    return self.n + 1"
    "\n\ndef __round__(self, digits=None):\n    return digits, self.n",
    "copy": "def __copy__(self):\n    return type(self)(self.n + 1)",
}
_REPR = 'def __repr__(self):\n    return "r" * self.n'
_TRUTH, _ITEMS = ("bool", "len"), ("iter", "generator", "getitem", "len")
_NUMBERS, _EQUALITY, _TEXT = ("index", "int", "float"), ("eq", "hash"), ("str", "format")
_USES = {
    "truth-branch": ("{t} + 1 if {o} else {t} - 1", _TRUTH),
    "truth-operators": ("not {o}, ({o} or 5) is {o}, {o} and 7", _TRUTH),
    "truth-builtins": ("any([{o}]), all([{o}]), len(list(filter(None, [{o}])))", _TRUTH),
    "items-listed": ("[*{o}], tuple({o})", _ITEMS),
    "items-looped": ("[{t} + i for i in {o}]", _ITEMS),
    "items-folded": ("sum({o}), max({o}, default=-1), sorted({o})", _ITEMS),
    "items-starred": ("(lambda *args: args)(*{o})", _ITEMS),
    "items-zipped": ("list(zip({o}, enumerate({o})))", _ITEMS),
    "contains": ("2 in {o}, 1 not in {o}", ("contains", *_ITEMS)),
    "reversed": ("list(reversed({o}))", ("reversed", "len", "getitem")),
    "number-cast": ("int({o}), float({o})", _NUMBERS),
    "number-index": ("[4, 5, 6, 7][{o}], (4, 5, 6)[:{o}]", _NUMBERS),
    "number-count": ("list(range({o})), [0] * {o}", _NUMBERS),
    "equal-search": ("{C}(2) in [{o}], [1, {o}].count(2)", _EQUALITY),
    "equal-nested": ("[{o}] == [{C}(2)], ({o}, 1) != ({C}(2), 1)", _EQUALITY),
    "equal-key": ("{{C}(2): 5}.get({o}), len({{o}, {C}(2)})", _EQUALITY),
    "ordered": ("[item.n for item in sorted([{C}(1), {o}])], max({o}, {C}(1)).n", ("lt",)),
    "text-cast": ("str({o}), repr({o})", _TEXT),
    "text-formatted": ('f"{{o}} {{o}!r} {{o}!s:>4}"', _TEXT),
    "text-template": ('"{}".format({o}), "%s" % ({o},)', _TEXT),
    "mapping": ("{**{o}}", ("keys",)),  # torch says that it leaves out `dict(obj)` for such objects
    "subscript": ("{o}[1:, ..., None], {o}[-1]", ("echo",)),
    "unary": ("-{o}, abs({o}), round({o}), round({o}, 1)", ("unary",)),
    "copied": ("copy.copy({o}).n", ("copy",)),
}


@statement("wrappers", 2.5)
def special_method(b: Builder) -> None:
    """Use an object where Python looks for one of several methods, of which it has some."""
    t, cls, o = b.plain_tensor(most=200), b.name("Amount"), b.name("item")
    use, relevant = b.variant("protocol", mostly_without(b, _USES, "ordered"), 0.95)
    first = b.pick(*relevant)
    chosen = [m for m in relevant if m == first or b.maybe(f"defines.{m}", 0.4)]
    members = [_INIT, _REPR * (relevant == _TEXT), *(_METHODS[m] for m in chosen)]
    b.define(class_source(cls, *members), cls)
    if b.maybe("protocol.inherited", 0.2):
        base, cls = cls, b.name("Derived")
        b.define(class_source(f"{cls}({base})"), cls)
    if b.maybe("amount.made-in-trace", 0.35):
        b.emit(Place.BODY, f"{o} = {cls}({b.pick(0, 2, 3)})", o)
    else:
        b.emit(b.pick(Place.SETUP, Place.ARGUMENT), f"{o} = {cls}(2)", o)
        if b.maybe("amount.changed", 0.6):
            change_and_undo(b, f"{o}.n = {b.pick(0, 3)}", f"{o}.n = 2", o)
    expression = use.replace("{o}", o).replace("{C}", cls).replace("{t}", t.name)
    act(b, f"{{r}} = {expression}", "TypeError")


_PATTERNS = {
    "literal": '"ab" | None',
    "boolean": "True",
    "sequence": "[first, *found]",
    "pair": "(_, found)",
    "mapping": '{"a": found}',
    "mapping-rest": '{"a": 1, **found}',
    "builtin-class": "int(found) | str(found)",
    "tensor": "torch.Tensor(ndim=found)",
    "attributes": "types.SimpleNamespace(a=found)",
    "guarded": "[found, *_] if found",
}
_SUBJECTS = (
    *("2", "1", "True", "None", '"ab"', "[1, 2]", "(0, 1, 2)", "range(2)", "torch.Size([2, 3])"),
    *("dict(a=1, b=2)", "collections.defaultdict(int)", "collections.deque([1, 2])"),
    *("types.SimpleNamespace(a=3)", "torch.ones(2, device=device)"),
)


@statement("wrappers", 0.6)
def matched(b: Builder) -> None:
    """Match an argument against patterns, and give another argument to each call."""
    t, subject = b.plain_tensor(most=200), b.name("given")
    b.emit(Place.ARGUMENT, f"{subject} = {b.pick(*_SUBJECTS)}", subject)
    for call in range(1, b.frame.calls):
        b.change(call, f"{subject} = {b.pick(*_SUBJECTS)}", subject)
    cases = "".join(
        f"\n    case {b.variant('pattern', _PATTERNS, 0.9)}:\n        found = {number}, found"
        for number in range(3)
    )
    b.observe(f"found, {t} + 1", f"found = None\nmatch {subject}:{cases}")
