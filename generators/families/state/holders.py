"""Places where a program can keep a value between calls."""

from dataclasses import dataclass, replace

from generators.builder import Builder, require
from generators.features import Group
from generators.model import Place

IT = "<it>"
"""Stands for a value in a piece of source."""


@dataclass(frozen=True)
class Slot:
    """A place that holds a value."""

    root: str
    """The name that it is reached from."""
    read: str
    write: str
    """A statement that stores `IT`."""
    traceable: bool = True
    """Whether the compiled function itself may store to it."""
    on_module: bool = False
    """A module refuses a plain tensor where it has a parameter."""

    def store(self, value: str) -> str:
        return self.write.replace(IT, value)


HOLDERS: Group[[str], Slot] = Group("holder")


def _variable(b: Builder, value: str, stem: str, place: Place) -> Slot:
    name = b.name(stem)
    require(b.earliest_place(value) <= place)
    b.emit(place, f"{name} = {value}", name)
    return Slot(name, name, f"{name} = {IT}", traceable=place is not Place.ARGUMENT)


@HOLDERS.add(5)
def argument(b: Builder, value: str) -> Slot:
    return _variable(b, value, "setting", Place.ARGUMENT)


@HOLDERS.add(2)
def global_variable(b: Builder, value: str) -> Slot:
    return _variable(b, value, "SETTING", Place.MODULE)


@HOLDERS.add(2)
def cell(b: Builder, value: str) -> Slot:
    return _variable(b, value, "setting", Place.SETUP)


def _holder(label: str, source: str, read: str, write: str = "", weight: float = 1.0) -> None:
    """Register a container `{h}`, maybe of its own class `{C}`, that starts out holding `IT`."""

    def build(b: Builder, value: str) -> Slot:
        names = {"h": b.name("holder"), "C": b.name("Holder")}
        code = source.format(**names).replace(IT, value)
        b.define(code, *(name for name in names.values() if name in code), latest=Place.SETUP)
        root = names["h"] if "{h}" in read else names["C"]
        if b.maybe("holder.passed-in", 0.25):
            names["h" if "{h}" in read else "C"] = passed = b.name("given")
            b.emit(Place.ARGUMENT, f"{passed} = {root}", passed)
        stored = (write or f"{read} = {IT}").format(**names)
        return Slot(root, read.format(**names), stored, not write, on_module="torch.nn." in source)

    HOLDERS.add(weight, label)(build)


def _instance(body: str = "pass", bases: str = "") -> str:
    return f"class {{C}}{bases}:\n    {body}\n\n{{h}} = {{C}}()\n{{h}}.level = {IT}"


_LEVEL = "{h}.level"
_CLASS = f"class {{C}}:\n    level = {IT}"
_holder("attribute", _instance(), _LEVEL, weight=2)
_holder("slot", _instance('__slots__ = ("level",)'), _LEVEL)
_holder("instance-dict", _instance(), '{h}.__dict__["level"]', weight=0.5)
_holder("namespace", f"{{h}} = types.SimpleNamespace(level={IT})", _LEVEL)
_holder("class-attribute", _CLASS, "{C}.level", weight=2)
_holder("class-via-instance", f"{_CLASS}\n\n{{h}} = {{C}}()", "type({h}).level")
_holder("base-class", f"{_CLASS}\n\nclass {{h}}({{C}}):\n    pass", _LEVEL, f"{{C}}.level = {IT}")
_holder(
    "property",
    _instance("@property\n    def value(self):\n        return self.level"),
    "{h}.value",
    f"{_LEVEL} = {IT}",
)
_holder(
    "getattr-hook",
    _instance(
        'def __getattr__(self, name):\n        if name != "value":\n'
        "            raise AttributeError(name)\n        return self.level"
    ),
    "{h}.value",
    f"{_LEVEL} = {IT}",
    0.5,
)
_holder(
    "descriptor",
    "class Reader:\n    def __get__(self, owner, kind):\n        return owner.level\n\n"
    + _instance("value = Reader()"),
    "{h}.value",
    f"{_LEVEL} = {IT}",
    0.5,
)
_holder(
    "getattribute-hook",
    _instance("def __getattribute__(self, name):\n        return super().__getattribute__(name)"),
    _LEVEL,
    weight=0.4,
)
_holder(
    "metaclass",
    f"class {{C}}(type):\n    level = [{IT}]\n\nclass {{h}}(metaclass={{C}}):\n    pass",
    f"{_LEVEL}[0]",  # in a list, or a function would be bound to the class
    f"{{C}}.level = [{IT}]",
    0.4,
)
_holder("module-attribute", _instance(bases="(torch.nn.Module)"), _LEVEL, weight=2)
_holder("python-module", f'{{h}} = types.ModuleType("settings")\n{_LEVEL} = {IT}', _LEVEL)
_holder("function-attribute", f"def {{h}}():\n    pass\n\n{_LEVEL} = {IT}", _LEVEL)
_holder("tensor-attribute", f"{{h}} = torch.ones(1)\n{_LEVEL} = {IT}", _LEVEL, weight=0.5)
_holder(
    "dataclass",
    f"@dataclasses.dataclass\nclass {{C}}:\n    level: object\n\n{{h}} = {{C}}({IT})",
    _LEVEL,
)
_holder(
    "default",
    f"def {{h}}(level={IT}):\n    return level",
    "{h}()",
    f"{{h}}.__defaults__ = ({IT},)",
    0.7,
)
_holder(
    "keyword-default",
    f"def {{h}}(*, level={IT}):\n    return level",
    "{h}()",
    f'{{h}}.__kwdefaults__["level"] = {IT}',
    0.7,
)
_holder(
    "closure",
    f"{{h}} = (lambda level: lambda: level)({IT})",
    "{h}()",
    f"{{h}}.__closure__[0].cell_contents = {IT}",
)
_holder(
    "partial-keyword",
    f"{{h}} = functools.partial(lambda level: level, level={IT})",
    "{h}()",
    f'{{h}}.keywords["level"] = {IT}',
)
_holder("dict", f'{{h}} = {{{{"level": {IT}}}}}', '{h}["level"]', weight=2)
_holder("dict-get", f"{{h}} = {{{{3: {IT}}}}}", "{h}.get(3)", f"{{h}}[3] = {IT}")
_holder(
    "dict-values",
    f'{{h}} = {{{{"level": {IT}}}}}',
    "list({h}.values())[0]",
    f'{{h}}["level"] = {IT}',
)
_holder("dict-object-key", f"{{h}} = {{{{torch.float32: {IT}}}}}", "{h}[torch.float32]", weight=0.5)
_holder("ordered-dict", f"{{h}} = collections.OrderedDict(level={IT})", '{h}["level"]')
_holder("default-dict", f"{{h}} = collections.defaultdict(int, level={IT})", '{h}["level"]')
_holder(
    "dict-subclass", f"class {{C}}(dict):\n    pass\n\n{{h}} = {{C}}(level={IT})", '{h}["level"]'
)
_holder(
    "mapping-proxy",
    f'{{C}} = {{{{"level": {IT}}}}}\n{{h}} = types.MappingProxyType({{C}})',
    '{h}["level"]',
    f'{{C}}["level"] = {IT}',
    0.5,
)
_holder("list", f"{{h}} = [0, {IT}]", "{h}[-1]", weight=2)
_holder("deque", f"{{h}} = collections.deque([{IT}])", "{h}[0]")
_holder("thread-local", f"{{h}} = threading.local()\n{_LEVEL} = {IT}", _LEVEL, weight=0.5)
_holder(
    "weak-reference",
    f"class {{C}}:\n    pass\n\n{{C}}.kept = {{C}}()\n{{C}}.kept.level = {IT}\n"
    "{h} = weakref.ref({C}.kept)",
    "{h}().level",
    weight=0.5,
)
_holder(
    "context-variable",
    f'{{h}} = contextvars.ContextVar("level", default={IT})',
    "{h}.get()",
    f"{{h}}.set({IT})",
    0.2,
)
_holder(
    "attribute-dict",
    "class {C}(dict):\n    def __getattr__(self, name):\n        if name not in self:\n"
    "            raise AttributeError(name)\n        return self[name]\n\n"
    f"{{h}} = {{C}}(level={IT})",
    _LEVEL,
    f'{{h}}["level"] = {IT}',
    0.6,
)
_holder(
    "frozen-dataclass",
    f"@dataclasses.dataclass(frozen=True)\nclass {{C}}:\n    level: object\n\n{{h}} = {{C}}({IT})",
    _LEVEL,
    f'object.__setattr__({{h}}, "level", {IT})',
    0.4,
)
_holder(
    "super",
    "class {C}Base:\n    def get(self):\n        return self.level\n\n"
    + _instance("def get(self):\n        return super().get()", "({C}Base)"),
    "{h}.get()",
    f"{_LEVEL} = {IT}",
    0.5,
)
_holder(
    "class-method",
    f"{_CLASS}\n\n    @classmethod\n    def get(cls):\n        return cls.level",
    "{C}.get()",
    f"{{C}}.level = {IT}",
    0.5,
)
_holder(
    "method-owner",
    _instance("def get(self):\n        return self.level") + "\n{h} = {h}.get",
    "{h}()",
    f"{{h}}.__self__.level = {IT}",
    0.5,
)
_holder(
    "foreign-global",
    f"{{h}} = types.FunctionType((lambda: level).__code__, dict(globals(), level={IT}))",
    "{h}()",
    f'{{h}}.__globals__["level"] = {IT}',
    0.6,
)
_holder(
    "enum-member",
    f"class {{C}}(enum.Enum):\n    ONLY = 1\n\n{{h}} = {{C}}.ONLY\n{_LEVEL} = {IT}",
    _LEVEL,
    weight=0.3,
)
_holder(
    "submodule-attribute",
    f"{{h}} = torch.nn.Sequential(torch.nn.ReLU())\n{{h}}[0].level = {IT}",
    "{h}[0].level",
    weight=0.7,
)
_holder(
    "named-tuple",
    f'{{h}} = collections.namedtuple("Settings", "levels")([{IT}])',
    "{h}.levels[0]",
    weight=0.4,
)
_holder(
    "list-subclass", f"class {{C}}(list):\n    pass\n\n{{h}} = {{C}}([{IT}])", "{h}[0]", "", 0.4
)
_holder("container-attribute", _instance(bases="(collections.OrderedDict)"), _LEVEL, weight=0.4)
_holder("user-dict", f"{{h}} = collections.UserDict(level={IT})", '{h}["level"]', weight=0.4)
_holder(
    "chain-map",
    f"{{h}} = collections.ChainMap(dict(), dict(level={IT}))",
    '{h}["level"]',
    weight=0.3,
)
_holder("dict-tuple-key", f"{{h}} = {{{{(1, None): {IT}}}}}", "{h}[1, None]", weight=0.4)
_holder(
    "dict-class-key", f"{{h}} = {{{{int: 0, torch.Tensor: {IT}}}}}", "{h}[torch.Tensor]", "", 0.4
)


def hold(b: Builder, value: str) -> Slot:
    """Put a value somewhere, maybe in a container that is itself kept somewhere."""
    slot = HOLDERS(b, value)
    if slot.read != slot.root and slot.root in slot.read and b.maybe("holder.nested", 0.2):
        outer = HOLDERS(b, slot.root)
        return replace(slot, read=slot.read.replace(slot.root, outer.read), traceable=False)
    return slot
