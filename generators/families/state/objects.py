"""Instances of user classes: how they are made, written to, and linked to each other."""

from generators.builder import Builder, require
from generators.families.breaks import maybe_break
from generators.families.events import act, class_source, mostly_without, turns
from generators.families.state.holders import hold
from generators.features import statement
from generators.model import Place

_INIT = "def __init__(self, level):\n    self.level = level"
_DESCRIPTOR = class_source(
    "{C}Field",
    'def __set_name__(self, owner, name):\n    self.name = "_" + name',
    "def __get__(self, owner, kind):\n    return getattr(owner, self.name)",
    "def __set__(self, owner, value):\n    setattr(owner, self.name, value * 2)",
)
_SHIFTING = "def __init__(self, level):\n    super().__init__(level + {})"
_DATACLASS = "@dataclasses.dataclass"
_CLASSES = {
    "plain": class_source("{C}", _INIT),
    "class-default": class_source("{C}", "level = 9\nextra = 8", _INIT),
    "slots": class_source("{C}", '__slots__ = ("level", "extra")', _INIT),
    "property": class_source(
        "{C}",
        _INIT,
        "@property\ndef level(self):\n    return self._level + 1",
        "@level.setter\ndef level(self, value):\n    self._level = value * 2",
        "@level.deleter\ndef level(self):\n    self._level = 0",
    ),
    "read-only": class_source("{C}", _INIT, "@property\ndef extra(self):\n    return self.level"),
    "cached-property": class_source(
        "{C}", _INIT, "@functools.cached_property\ndef extra(self):\n    return self.level + 1"
    ),
    "descriptor": f"{_DESCRIPTOR}\n\n" + class_source("{C}", "level = {C}Field()", _INIT),
    "setattr-hook": class_source(
        "{C}",
        _INIT,
        "def __setattr__(self, name, value):\n    super().__setattr__(name, value * 2)",
    ),
    "delattr-hook": class_source(
        "{C}", _INIT, "def __delattr__(self, name):\n    self.__dict__[name] = 0"
    ),
    "getattr-hook": class_source(
        "{C}",
        _INIT,
        'def __getattr__(self, name):\n    if name not in ("level", "extra"):\n'
        "        raise AttributeError(name)\n    return 7",
    ),
    "attribute-dict": class_source(
        "{C}(dict)",
        _INIT,
        "def __getattr__(self, name):\n    try:\n        return self[name]\n"
        "    except KeyError:\n        raise AttributeError(name) from None",
        "def __setattr__(self, name, value):\n    self[name] = value",
    ),
    "mirrored-dict": class_source(
        "{C}(collections.OrderedDict)",
        "def __init__(self, level=0):\n    super().__init__()\n    self.level = level",
        "def __setattr__(self, name, value):\n    super().__setitem__(name, value)\n"
        "    super().__setattr__(name, value)",
    ),
    "counted": class_source(
        "{C}",
        "extra = 0",
        "def __init__(self, level):\n    type(self).extra += 1\n    self.level = level",
    ),
    "new": class_source(
        "{C}",
        "def __new__(cls, *args):\n    self = super().__new__(cls)\n    self.extra = len(args)\n"
        "    return self",
        _INIT,
    ),
    "singleton": class_source(
        "{C}",
        "only = None",
        "def __new__(cls, *args):\n    if cls.only is None:\n"
        "        cls.only = super().__new__(cls)\n    return cls.only",
        _INIT,
    ),
    "metaclass-call": class_source(
        "{C}Meta(type)", "def __call__(cls, level):\n    return super().__call__(level + 1)"
    )
    + "\n\n"
    + class_source("{C}(metaclass={C}Meta)", _INIT),
    "diamond": "\n\n".join(
        [
            class_source("{C}Root", _INIT),
            class_source("{C}Left({C}Root)", _SHIFTING.format(1)),
            class_source("{C}Right({C}Root)", "extra = 8", _SHIFTING.format(2)),
            class_source("{C}({C}Left, {C}Right)"),
        ]
    ),
    "post-init": f"{_DATACLASS}\n"
    + class_source(
        "{C}",
        "level: object\nextra: object = dataclasses.field(init=False, default=0)\n"
        "history: list = dataclasses.field(default_factory=list)",
        "def __post_init__(self):\n    self.history.append(self.level + 1)",
    ),
    "frozen": f"{_DATACLASS}(frozen=True)\n" + class_source("{C}", "level: object"),
    "namespace": class_source("{C}(types.SimpleNamespace)", _INIT.replace("level)", "level=0)")),
}
_ACTIONS = {
    "set": "{o}.{a} = {v}",
    "get": "{r} = {o}.{a}",
    "increment": "{o}.{a} += 1",
    "delete": "del {o}.{a}",
    "probe": '{r} = hasattr({o}, "{a}"), getattr({o}, "{a}", None)',
    "lazy-init": 'if not hasattr({o}, "{a}"):\n    {o}.{a} = {v}',
    "set-past-hooks": 'object.__setattr__({o}, "{a}", {v})',
    "get-past-hooks": '{r} = object.__getattribute__({o}, "{a}")',
    "dict-set": '{o}.__dict__["{a}"] = {v}',
    "dict-update": "{o}.__dict__.update({a}={v})",
    "dict-pop": '{r} = {o}.__dict__.pop("{a}", None)',
    "dict-read": "{r} = list({o}.__dict__.items())",
    "set-on-class": "type({o}).spare = {v}\n{r} = {o}.spare",
    "copy": "{r} = copy.copy({o})\n{r}.{a} = 0",
    "initialize-again": "{o}.__init__({v})",
    "save-and-restore": "old = {o}.{a}\n{o}.{a} = {v}\n{r} = {o}.{a}\n{o}.{a} = old",
}


@statement("guards", 4)
def object_edited(b: Builder) -> None:
    """Read, write and delete the attributes of an object whose class may step in."""
    t, cls, o = b.plain_tensor(most=200), b.name("State"), b.name("item")
    classes = mostly_without(b, _CLASSES, "metaclass-call")
    b.define(b.variant("class", classes, 0.9).replace("{C}", cls), cls)
    place = Place.BODY if b.maybe("object.made-in-trace", 0.45) else Place.ARGUMENT
    b.emit(place, f"{o} = {cls}(2)", o)
    value = "5"
    if b.maybe("object.holds-tensors", 0.3):
        b.note("aliases")
        value = f"{t}.new_ones(2) * 4"
    actions = mostly_without(b, _ACTIONS, "set-on-class", "get-past-hooks")
    for _ in turns(b, 1, 2, 3, 4):
        with b.inside(b.ask("turn")):
            action = b.variant("object-edit", actions, 0.85).replace("{v}", value)
            action = action.replace("{a}", b.pick("level", "extra")).replace("{o}", o)
            act(b, action, "AttributeError", o)
    state = f'getattr({o}, "level", None), getattr({o}, "extra", None)'
    b.observe(f"{state}, {t} + 1")
    b.observe(state, place=Place.AFTER)
    if place is Place.BODY:
        b.show(o)


_NODES = {
    "list": ("[0]", "{}[0]"),
    "dict": ("dict(link=0)", '{}["link"]'),
    "ordered-dict": ("collections.OrderedDict(link=0)", '{}["link"]'),
    "default-dict": ("collections.defaultdict(int)", '{}["link"]'),
    "deque": ("collections.deque([0])", "{}[0]"),
    "namespace": ("types.SimpleNamespace(link=0)", "{}.link"),
    "instance": ("{C}()", "{}.link"),
}
_CARRIERS = {
    "itself": ("{}", "{}"),
    "tuple": ("({}, 1)", "{}[0]"),
    "repeated": ("[{}] * 2", "{}[1]"),
    "dict": ("dict(inner={})", '{}["inner"]'),
    "copied-list": ("[{}].copy()", "{}[0]"),
    "closure": ("(lambda kept: lambda: kept)({})", "{}()"),
    "default": ("lambda kept={}: kept", "{}()"),
    "partial": ("functools.partial(lambda kept: kept, {})", "{}()"),
}


def _node(b: Builder) -> tuple[str, str]:
    """Source that makes a mutable object, and a template for its one field."""
    made, field = b.variant("node", _NODES, 0.8)
    if "{C}" in made:
        cls = b.name("Node")
        b.define(class_source(cls, "link = 0"), cls)
        made = made.replace("{C}", cls)
    return made, field


@statement("guards", 2.5)
def identity_kept(b: Builder) -> None:
    """An object that the trace made is reached in two ways, and stays one object."""
    t, node, other = b.plain_tensor(most=200), b.name("node"), b.name("carrier")
    (made, field), (pack, unpack) = _node(b), b.variant("carrier", _CARRIERS, 0.7)
    b.note("aliases")
    b.emit(Place.BODY, f"{node} = {made}", node)
    if b.maybe("identity.stored", 0.6):
        slot = hold(b, "None")
        require(slot.traceable)
        names = node, slot.root
        b.emit(Place.BODY, slot.store(pack.format(node)), writes=names)
        again = unpack.format(slot.read)
    else:
        b.emit(Place.BODY, f"{other} = {pack.format(node)}", other)
        again = unpack.format(other)
    links = {"tensor": f"{t} + 1", "cycle": node, "new-list": f"[{t} + 1]"}
    gap = maybe_break(b, "identity.across-break", 0.25)
    write = f"{gap}{field.format(again)} = {b.variant('link', links, 0.3)}"
    b.observe(f"{again} is {node}, {field.format(node)}", write)
    b.observe(f"{again} is {node}, {again}", place=Place.AFTER)


_WALKS = {
    "repr": "repr({o})",
    "str": "str({o})",
    "formatted": 'f"{{o}}", "%s" % ({o},)',
    "equal": "{o} == copy.copy({o}), {o} != copy.copy({o})",
    "deep-copy": "{copied} is {inner}, type({copied}).__name__",
}


@statement("guards", 1.2)
def structure_walked(b: Builder) -> None:
    """Print, compare or copy containers that hold one another, perhaps in a cycle."""
    t, outer, inner = b.plain_tensor(most=200), b.name("node"), b.name("node")
    printable = {name: node for name, node in _NODES.items() if "{C}" not in node[0]}
    (made, field), (made_inner, field_inner) = (b.variant("node", printable, 0.8) for _ in range(2))
    held = b.variant("link", {"number": "3", "cycle": outer, "itself": inner}, 0.6)
    lines = f"{outer}, {inner} = {made}, {made_inner}\n{field.format(outer)} = {inner}"
    place = Place.BODY if b.maybe("object.made-in-trace", 0.5) else Place.ARGUMENT
    b.emit(place, f"{lines}\n{field_inner.format(inner)} = {held}", outer, inner)
    walk = b.variant("walk", mostly_without(b, _WALKS, "deep-copy"), 0.7)
    walk = walk.replace("{copied}", field.format("copy.deepcopy({o})"))
    walk = walk.replace("{o}", outer).replace("{inner}", inner)
    b.observe(f"{walk}, {t} + 1")
