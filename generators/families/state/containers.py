"""Sequences of operations on one container, whose effects the compiler has to model and replay."""

from dataclasses import dataclass

from generators.builder import Builder
from generators.families.events import act, class_source, turns
from generators.families.state.holders import hold
from generators.features import statement
from generators.model import Place, mentions


@dataclass(frozen=True)
class Kind:
    """A type of container. In its sources, `{c}` is the container and `{v}` a new element."""

    name: str
    type: str
    contents: str
    operations: dict[str, str]
    views: dict[str, str]
    """What stays tied to the container, or must not, while it changes."""
    override: str
    """A method that a subclass may define."""


_SEQUENCE = {
    "append": "{c}.append({v})",
    "pop": "{r} = {c}.pop()",
    "insert": "{c}.insert(-1, {v})",
    "set-item": "{c}[-2] = {v}",
    "add-to-item": "{c}[0] += 1",
    "delete-item": "del {c}[1]",
    "swap": "{c}[0], {c}[-1] = {c}[-1], {c}[0]",
    "extend": "{c}.extend(n + 1 for n in (4, {v}))",
    "extend-in-place": "{c} += ({v}, 6)",
    "repeat-in-place": "{c} *= 1 + (len({c}) < 4)",
    "reverse": "{c}.reverse()",
    "clear": "{c}.clear()",
    "copy": "{r} = {c}.copy()\n{r}.append(0)",
    "concatenate": "{r} = {c} + {c}",
    "unpack": "head, *{r} = {c}",
    "drain": "{r} = []\nwhile len({c}) > 1:\n    {r}.append({c}.pop())",
    "grow-in-loop": "for item in {c}:\n    if len({c}) < 5:\n        {c}.append(item + 1)",
    "shrink-in-loop": "{r} = [(item, {c}.pop()) for item in {c}]",
    "remove": "{c}.remove(1)",
    "search": "{r} = {c}.count(2), {c}.index(2, 1)",
}
_LIST = _SEQUENCE | {
    "pop-first": "{r} = {c}.pop(0)",
    "set-slice": "{c}[1:2] = [{v}, 8]",
    "set-all": "{c}[:] = [item + 1 for item in {c}]",
    "set-strided": "{c}[::2] = [{v}, 8]",
    "delete-slice": "del {c}[:-2]",
    "slice": "{r} = {c}[::-2]",
    "write-in-loop": "for i, item in enumerate({c}):\n    {c}[i - 1] = item + 1",
    "sort": "{c}.sort(key=lambda n: n % 2, reverse=True)",
    "compare": "{r} = {c} == [3, 1, 2], {c} < [3, 2]",
}
_DEQUE = _SEQUENCE | {
    "append-left": "{c}.appendleft({v})",
    "pop-left": "{r} = {c}.popleft()",
    "extend-left": "{c}.extendleft([{v}, 8])",
    "rotate": "{c}.rotate(-2)",
    "limit": "{r} = {c}.maxlen",
}
_DICT = {
    "set-item": '{c}["c"] = {v}',
    "overwrite": '{c}["a"] = {v}',
    "add-to-item": '{c}["d"] += 1',
    "get-item": '{r} = {c}["c"]',
    "get": '{r} = {c}.get("c"), "c" in {c}',
    "delete-item": 'del {c}["b"]',
    "reinsert": '{c}["a"] = {c}.pop("a")',
    "pop": '{r} = {c}.pop("b", None)',
    "pop-item": "{r} = {c}.popitem()",
    "evict": "del {c}[next(iter({c}))]",
    "set-default": '{r} = {c}.setdefault("c", {v})',
    "update": "{c}.update(dict(c={v}), a=7)",
    "merge-in-place": "{c} |= dict(d=4, a=5)",
    "merge": "{r} = dict(z=0, b=9) | {c}",
    "unpack": '{r} = {"b": 0, **{c}}',
    "copy": '{r} = {c}.copy()\n{r}["z"] = 0',
    "clear": "{c}.clear()",
    "equal-keys": "{c}[1] = 4\n{c}[1.0] = {v}\n{r} = {c}[True]",
    "tuple-key": "{c}[len({c}), torch.float32] = {v}",
    "write-in-loop": "for key, item in {c}.items():\n    {c}[key] = item + 1",
    "filter-in-loop": 'for key in list({c}):\n    if key != "b":\n        del {c}[key]',
    "reversed": "{r} = list(reversed({c}.items()))",
    "key-algebra": '{r} = {c}.keys() - {"a"}, {c}.keys() & {"a", "c"}',
    "compare": "{r} = {c} == collections.OrderedDict(b=2, a=1), {c} != dict(b=2, a=1)",
}
_ORDERED = _DICT | {
    "move-to-end": '{c}.move_to_end("a")',
    "move-to-front": '{c}.move_to_end("b", last=False)',
    "pop-first": "{r} = {c}.popitem(last=False)",
}
_COUNTER = {name: _DICT[name] for name in ("set-item", "add-to-item", "get-item", "delete-item")}
_COUNTER |= {"count": '{c}.update("abc")', "subtract": '{c}.subtract("aa")', "sum": "{r} = +{c}"}
_SET = {
    "add": "{c}.add(4)",
    "add-equal": "{c}.add(1.0)",
    "remove": "{c}.remove(1)",
    "discard": "{c}.discard(2)",
    "update": "{c}.update([5], (6, 1))",
    "merge-in-place": "{c} |= {7}",
    "intersect-in-place": "{c} &= {1, 4, 7}",
    "subtract-in-place": "{c} -= {2}",
    "toggle-in-place": "{c} ^= {1, 8}",
    "difference-update": "{c}.difference_update([1], [4])",
    "copy": "{r} = {c}.copy()\n{r}.add(0)",
    "merge": "{r} = frozenset([9]) | {c}, {c} - {1}",
    "compare": "{r} = {c} <= {1, 2, 3}, {c}.isdisjoint([4]), {c} == {1, 2, 3}",
    "clear": "{c}.clear()",
}
_NEED_NUMBERS = ("remove", "search", "sort", "compare", "count", "subtract", "sum")

_COPIES = {"alias": "{c}", "copy": "copy.copy({c})"}
_ITERATORS = _COPIES | {"iterator": "iter({c})", "enumerate": "enumerate({c})"}
_VIEWS = _COPIES | {name: f"{{c}}.{name}()" for name in ("keys", "values", "items")}
_APPEND = "def append(self, item):\n    super().append(item * 2)"
_STORE = "def __setitem__(self, key, item):\n    super().__setitem__(key, item * 2)"
_MISSING = "def __missing__(self, key):\n    self[key] = 6\n    return 7"
_ADD = "def add(self, item):\n    super().add(item * 2)"
_KINDS = {
    "list": Kind("list", "list", "[3, 1, 2]", _LIST, _ITERATORS, _APPEND),
    "deque": Kind("deque", "collections.deque", "[3, 1, 2], 4", _DEQUE, _COPIES, _APPEND),
    "dict": Kind("dict", "dict", "a=1, b=2", _DICT, _VIEWS, _MISSING),
    "ordered-dict": Kind("dict", "collections.OrderedDict", "a=1, b=2", _ORDERED, _VIEWS, _STORE),
    "default-dict": Kind("dict", "collections.defaultdict", "int, a=1, b=2", _DICT, _VIEWS, _STORE),
    "counter": Kind("dict", "collections.Counter", "a=1, b=2", _COUNTER, _VIEWS, _MISSING),
    "set": Kind("set", "set", "[1, 2, 3]", _SET, _COPIES, _ADD),
}
_ERRORS = "(LookupError, ValueError, RuntimeError, StopIteration)"


def _constructor(b: Builder, kind: Kind) -> str:
    if not b.maybe("edited.subclass", 0.2):
        return kind.type
    name = b.name("Custom")
    override = kind.override * b.maybe("edited.overriding", 0.5)
    b.define(class_source(f"{name}({kind.type})", override), name)
    return name


@statement("guards", 6)
def container_edited(b: Builder) -> None:
    """Apply some operations to a container that the trace made, or that outlives it."""
    kind, t, c = b.variant("edited", _KINDS, 0.7), b.plain_tensor(most=200), b.name("box")
    made = f"{_constructor(b, kind)}({kind.contents})"
    writes: tuple[str, ...] = (c,)
    if not b.maybe("edited.made-in-trace", 0.35):
        made = hold(b, made).read if b.maybe("edited.held", 0.3) else _passed(b, made)
        writes += tuple(sorted(mentions(made)))
        b.observe(f"copy.copy({made})", place=Place.AFTER)
    b.emit(Place.BODY, f"{c} = {made}", c)
    view = b.name("view")
    if viewed := b.maybe("edited.viewed", 0.3):
        b.emit(Place.BODY, f"{view} = {b.variant('tied', kind.views, 0.8)}".replace("{c}", c), view)
    operations, element = kind.operations, "5"
    if b.maybe("edited.holds-tensors", 0.3):
        b.note("aliases")
        operations = {name: code for name, code in operations.items() if name not in _NEED_NUMBERS}
        element = f"{t}.new_ones(2) * 4"
    for _ in turns(b, 1, 2, 3, 4):
        with b.inside(b.ask("turn")):
            operation = b.variant(f"{kind.name}-edit", operations, 0.95)
            act(b, operation.replace("{c}", c).replace("{v}", element), _ERRORS, *writes)
    if viewed:
        b.observe(f"{'sorted' if kind.name == 'set' else 'list'}({view})")
    b.observe(f"{c}, {t} + (len({c}) + 1)")


def _passed(b: Builder, made: str) -> str:
    name = b.name("given")
    b.emit(Place.ARGUMENT, f"{name} = {made}", name)
    return name
