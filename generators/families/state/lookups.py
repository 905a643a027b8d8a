"""Changes to what a lookup finds: attributes added, deleted, shadowed and overridden."""

from generators.builder import Builder
from generators.families.state.changes import change_and_undo, read
from generators.features import statement
from generators.model import Place

_CLASSES = "class {B}:\n    {body}\n\nclass {C}({B}):\n    pass\n\n{o} = {C}()"


def _family(b: Builder, body: str) -> dict[str, str]:
    """Define an instance `o` of a class `C` with a base `B`."""
    names = {"o": b.name("item"), "C": b.name("Child"), "B": b.name("Base")}
    b.define(_CLASSES.format(body=body, **names), *names.values(), latest=Place.SETUP)
    if b.maybe("owner.passed-in", 0.3):
        given = b.name("given")
        b.emit(Place.ARGUMENT, f"{given} = {names['o']}", given)
        return names | {"o": given}
    return names


@statement("guards", 3)
def attribute_appears(b: Builder) -> None:
    """An attribute that the trace looked for is added or deleted."""
    owners = {
        "instance": "",
        "function": "lambda: None",
        "python-module": 'types.ModuleType("settings")',
        "namespace": "types.SimpleNamespace()",
        "tensor": "torch.ones(1)",
        "layer": "torch.nn.Identity()",
    }
    if made := b.variant("owner", owners):
        subject = holder = b.name("item")
        b.define(f"{subject} = {made}", subject, latest=Place.SETUP)
    else:
        names = _family(b, "pass")
        subject = names["C" if b.maybe("owner.class", 0.25) else "o"]
        holder = b.variant("added-to", {"itself": subject, "class": names["C"], "base": names["B"]})
    probes = {
        "default": f'getattr({subject}, "extra", 1)',
        "hasattr": f'hasattr({subject}, "extra")',
        "in-vars": f'"extra" in vars({subject})',
        "dict-get": f'{subject}.__dict__.get("extra", 1)',
        "caught": "",
    }
    if probe := b.variant("lookup", probes, 0.7):
        read(b, probe)
    else:
        b.observe_outcome(f"{subject}.extra", "AttributeError")
    add, delete = f"{holder}.extra = 5", f"del {holder}.extra"
    if b.maybe("attribute.deleted", 0.4):
        b.change(0, add, subject, holder)
        add, delete = delete, add
    change_and_undo(b, add, delete, subject, holder)


_MEMBERS = {
    "value": ("gain = 2", "{t} * {o}.gain", "gain", "5", "5"),
    "method": (
        "def scale(self, v):\n        return v * 2",
        "{o}.scale({t})",
        "scale",
        "lambda self, v: v - 3",
        "lambda v: v - 3",
    ),
    "staticmethod": (
        "scale = staticmethod(lambda v: v * 2)",
        "{o}.scale({t})",
        "scale",
        "staticmethod(lambda v: v - 3)",
        "lambda v: v - 3",
    ),
    "classmethod": (
        "scale = classmethod(lambda cls, v: v * 2)",
        "{o}.scale({t})",
        "scale",
        "classmethod(lambda cls, v: v - 3)",
        "lambda v: v - 3",
    ),
    "property": (
        "gain = property(lambda self: 2)",
        "{t} * {o}.gain",
        "gain",
        "property(lambda self: 5)",
        "5",
    ),
    "cached-property": (
        "gain = functools.cached_property(lambda self: 2)",
        "{t} * {o}.gain",
        "gain",
        "property(lambda self: 5)",
        "5",
    ),
    "call": (
        "def __call__(self, v):\n        return v * 2",
        "{o}({t})",
        "__call__",
        "lambda self, v: v - 3",
        "None",
    ),
    "getitem": (
        "def __getitem__(self, key):\n        return 2",
        "{t} * {o}[0]",
        "__getitem__",
        "lambda self, key: 5",
        "None",
    ),
    "length": (
        "def __len__(self):\n        return 2",
        "{t} * len({o})",
        "__len__",
        "lambda self: 5",
        "None",
    ),
}


@statement("guards", 4)
def member_overridden(b: Builder) -> None:
    """A member of a class is replaced, overridden in a subclass, or hidden by the instance."""
    t = b.plain_tensor(most=200)
    body, reading, member, on_class, on_instance = b.variant("member", _MEMBERS, 0.85)
    names = _family(b, body)
    o, child, base = names.values()
    changes = {
        "replaced": (f"{base}.{member} = {on_class}", ""),
        "in-subclass": (f"{child}.{member} = {on_class}", f"del {child}.{member}"),
        "in-instance": (f'vars({o})["{member}"] = {on_instance}', f"vars({o}).clear()"),
        "class-swapped": (
            f'{o}.__class__ = type("Other", ({base},), {{"{member}": {on_class}}})',
            f"{o}.__class__ = {child}",
        ),
    }
    if body.startswith("def"):
        changes["code"] = f"{base}.{member}.__code__ = ({on_class}).__code__", ""
    read(b, reading.format(t=t, o=o))
    change_and_undo(b, *b.variant("override", changes, 0.75), o)


@statement("guards", 0.7)
def class_assigned(b: Builder) -> None:
    """The trace itself gives an object another class."""
    o, child, base = _family(b, "gain = 2").values()
    questions = {"isinstance": f"isinstance({o}, {child})", "type": f"type({o}).__name__"}
    b.observe(b.variant("class-question", questions), f"{o}.__class__ = {base}")


@statement("guards", 0.7)
def builtin_shadowed(b: Builder) -> None:
    """A global appears that hides a builtin."""
    t = b.plain_tensor(most=200)
    name, call = b.pick(
        ("divmod", "divmod(7, 2)[0]"), ("ord", 'ord("\\x02")'), ("pow", "pow(2, 2)")
    )
    seen = read(b, f"{t} * {call}")
    hide = f'globals()["{name}"] = lambda *args: {"(5, 5)" if name == "divmod" else 5}'
    change_and_undo(b, hide, f'globals().pop("{name}", None)', seen)


_NET = """\
class {C}(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.full((), 2.0, device=device), requires_grad=False)
        self.register_buffer("bias", torch.ones((), device=device))
        self.act = torch.nn.ReLU()
        self.layers = torch.nn.{layers}

    def forward(self, v):
        {forward}

{o} = {C}()"""
_LAYERS = "for layer in self.layers:\n            v = layer(v)\n        return v"
_NET_PARTS = {
    "submodule": (
        "return self.act(v)",
        {
            "replaced": "{o}.act = torch.nn.Hardtanh()",
            "shadowed": 'vars({o})["act"] = torch.nn.Hardtanh()',
            "forward-replaced": "{o}.act.forward = torch.neg",
            "registry": '{o}._modules["act"] = torch.nn.Hardtanh()',
        },
    ),
    "parameter": (
        "return v.to(self.weight.dtype) * self.weight",
        {
            "replaced": "{o}.weight = torch.nn.Parameter({o}.weight + 3, requires_grad=False)",
            "converted": "{o}.double()",
            "data": "{o}.weight.data = {o}.weight.data + 3",
            "unfrozen": "{o}.requires_grad_()",
            "loaded": '{o}.load_state_dict({{"weight": torch.tensor(5.0)}}, strict=False)',
        },
    ),
    "buffer": (
        "return v if self.bias is None else v + self.bias",
        {
            "replaced": "{o}.bias = {o}.bias + 3",
            "removed": "{o}.bias = None",
            "written": "{o}.bias.add_(3)",
        },
    ),
    "method": (
        "return v * 2",
        {
            "in-class": "type({o}).forward = lambda self, v: v - 3",
            "in-instance": "{o}.forward = lambda v: v - 3",
            "call": "type({o}).__call__ = lambda self, v: v - 3",
            "code": "type({o}).forward.__code__ = (lambda self, v: v - 3).__code__",
        },
    ),
    "mode": (
        "return v * 2 if self.act.training else v",
        {"eval": "{o}.eval()", "child": "{o}.act.eval()"},
    ),
    "layers": (
        _LAYERS,
        {
            "appended": "{o}.layers.append(torch.nn.Hardtanh())",
            "replaced": "{o}.layers[0] = torch.nn.Hardtanh()",
            "inserted": "{o}.layers.insert(0, torch.nn.Hardtanh())",
            "deleted": "del {o}.layers[0]",
        },
    ),
    "all-parameters": (
        "return v + sum(self.parameters()) + len(list(self.children()))",
        {
            "parameter": "{o}.extra = torch.nn.Parameter({o}.weight + 3, requires_grad=False)",
            "child": "{o}.extra = torch.nn.Tanh()",
        },
    ),
}


@statement("guards", 4)
def module_edited(b: Builder) -> None:
    """An `nn.Module` that the trace called is edited."""
    t = b.plain_tensor(most=200)
    part = b.variant("module-part", {name: name for name in _NET_PARTS}, 0.83)
    forward, edits = _NET_PARTS[part]
    lists = {"list": "ModuleList([torch.nn.ReLU()])", "sequential": "Sequential(torch.nn.ReLU())"}
    names = {"o": b.name("net"), "C": b.name("Net")}
    code = _NET.format(forward=forward, layers=b.variant("layers", lists), **names)
    if b.maybe("module.hooked", 0.15):
        code += f"\n{names['o']}.register_forward_hook(lambda module, args, out: out + 1)"
    b.emit(
        Place.ARGUMENT if b.maybe("owner.passed-in", 0.3) else Place.SETUP, code, *names.values()
    )
    read(b, f"{names['o']}({t})")
    edit = b.variant(f"{part}-edit", edits, 0.75)
    change_and_undo(b, edit.format(**names), "", names["o"])
