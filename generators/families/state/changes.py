"""Statements that change one value which compiled code has read, and may change it back later."""

from generators.builder import Builder, require
from generators.families.breaks import maybe_break
from generators.families.state.holders import IT, hold
from generators.families.state.payloads import PAYLOADS
from generators.families.wrappers import wrapped
from generators.features import statement
from generators.model import Place, mentions
from generators.values import Function, Range


def change_and_undo(b: Builder, change: str, undo: str, *names: str) -> None:
    """Make a change before a later call, and maybe take it back before the call after."""
    call = b.later_call()
    b.change(call, change, *names)
    if undo and call + 1 < b.frame.calls and b.maybe("change.undone", 0.4):
        b.change(call + 1, undo, *names)


def read(b: Builder, expression: str) -> str:
    """Make an output of an expression, which is evaluated in the trace or in a helper."""
    if b.maybe("read.in-helper", 0.2):
        helper = b.name("peek")
        used = sorted(mentions(expression))
        passed = ", ".join(n for n in used if b.place_of(n) >= Place.ARGUMENT)
        code = f"def {helper}({passed}):\n    return {expression}"
        b.emit(b.earliest_place(code, ignoring=passed.split(", ")), code, helper)
        expression = f"{helper}({passed})"
    return b.observe(expression, maybe_break(b, "read.after-break", 0.06).strip())


@statement("guards", 28)
def changed_value(b: Builder) -> None:
    """Keep any value in any place, and change it."""
    t, payload = b.plain_tensor(most=200), PAYLOADS(b)
    slot = hold(b, payload.before)
    names = slot.root, *sorted(mentions(slot.read))
    read(b, payload.reading.replace(IT, slot.read).replace("{t}", t.name))
    require(not (slot.on_module and "Parameter(" in payload.before))
    undo = "" if slot.on_module and "Parameter(" in payload.after else slot.store(payload.before)
    if payload.in_place:
        change_and_undo(b, payload.after.replace(IT, slot.read), undo, *names)
    else:
        change_and_undo(b, slot.store(payload.after), undo, *names)


@statement("guards", 2)
def changed_under_wrappers(b: Builder) -> None:
    """Change a number that is read at the bottom of a stack of wrappers."""
    slot, name = hold(b, "2"), b.name("scale")
    code = f"def {name}(v):\n    return v * {slot.read}"
    f = b.add(Function(name, Range(5), pure=False, place=b.place_for(code)), code)
    if b.use("change.under-wrappers"):  # without it, this is one more call
        change_and_undo(b, slot.store("5"), slot.store("2"), slot.root)
    t = b.plain_tensor(most=200)
    f = wrapped(b, f, b.pick(1, 2))
    b.derive(t, f"{f}({t})", (t.range + Range(1)) * f.gain)


@statement("guards", 3)
def stored_in_trace(b: Builder) -> None:
    """Store to a place during the trace. The next call, and the caller, must see it."""
    t, slot = b.plain_tensor(most=200), hold(b, "2")
    require(slot.traceable)
    values = {
        "counter": f"{slot.read} + 1",
        "constant": "5",
        "tensor": f"{t} * 2",
        "list": f"[{t} + 1]",
    }
    value = b.variant("stored", values)
    names = slot.root, *sorted(mentions(slot.read))
    if b.maybe("stored.read-first", 0.4):
        b.observe(slot.read)
    b.emit(Place.BODY, slot.store(value), writes=names)
    if b.maybe("stored.read-back", 0.5):
        read(b, slot.read)
    b.observe(slot.read, place=Place.AFTER)


_CONTAINERS = {
    "list": (
        "[3, 1, 2]",
        ["append(4)", "insert(0, 4)", "sort()", "extend([5, 6])", "reverse()", "clear()"],
    ),
    "dict": ("dict(a=1, b=2)", ["update(c=3)", 'setdefault("c", 4)', 'pop("a", None)', "clear()"]),
    "set": (
        "{1, 2}",
        ["add(4)", "discard(1)", "update([5])", "symmetric_difference_update({1, 7})"],
    ),
    "deque": (
        "collections.deque([1, 2], maxlen=3)",
        ["append(4)", "appendleft(4)", "rotate(1)", "extend([5, 6])"],
    ),
    "ordered-dict": (
        "collections.OrderedDict(a=1, b=2)",
        ['move_to_end("a")', "update(c=3)", 'pop("b", 0)'],
    ),
    "default-dict": ("collections.defaultdict(list)", ['__getitem__("a").append(1)', 'get("b")']),
}


@statement("guards", 2)
def mutated_in_trace(b: Builder) -> None:
    """Call a container's methods during the trace."""
    value, methods = b.variant("container", _CONTAINERS, 0.8)
    slot = hold(b, value)
    method = b.variant("method", {m.partition("(")[0]: m for m in methods}, 0.8)
    b.observe(f"{slot.read}.{method}, len({slot.read})")
    b.observe(f"copy.deepcopy({slot.read})", place=Place.AFTER)


_ITERATORS = {
    "list": "iter([1, 2, 3, 4, 5, 6, 7, 8])",
    "tuple": "iter((1, 2, 3, 4, 5, 6, 7, 8))",
    "range": "iter(range(1, 20, 2))",
    "count": "itertools.count(2, 3)",
    "generator": "(n * 2 for n in range(9))",
}


@statement("guards", 1.5)
def shared_iterator(b: Builder) -> None:
    """Advance an iterator both in the trace and between calls."""
    t, slot = b.plain_tensor(most=200), hold(b, b.variant("iterator", _ITERATORS, 0.8))
    read(b, f"{t} * next({slot.read})")
    if b.maybe("iterator.advanced-outside", 0.5):
        b.change(b.later_call(), f"next({slot.read})", slot.root)


_SHARED = {
    "list": ("[1]", "{}.append(2)", "len({})"),
    "dict": ('{"n": 1}', '{}["n"] += 1', '{}["n"]'),
    "set": ("{1}", "{}.add(2)", "len({})"),
    "object": ("types.SimpleNamespace(n=1)", "{}.n += 1", "{}.n"),
    "instance": ('type("Tally", (), {"n": 1})()', "{}.n = 9", "{}.n"),
    "module": ("torch.nn.Identity()", "{}.training = False", "{}.training"),
    "tensor": ("torch.ones(3, device=device)", "{}.add_(1)", "{} * 2"),
}


@statement("guards", 3)
def aliasing(b: Builder) -> None:
    """Two names for two objects become names for one, or the other way round."""
    kind = b.variant("shared", {name: name for name in _SHARED}, 0.85)
    value, write, reading = _SHARED[kind]
    first, second = hold(b, value), hold(b, value)
    same = first.read
    if kind == "tensor":
        same += b.variant("alias", {"itself": "", "view": "[:]", "overlap": "[1:]"})
    b.note("aliases")
    roots = first.root, second.root
    if b.maybe("aliasing.starts-shared", 0.4):
        b.change(0, second.store(same), *roots)
        change_and_undo(b, second.store(value), second.store(same), *roots)
    else:
        change_and_undo(b, second.store(same), second.store(value), *roots)
    if b.maybe("aliasing.identity-test", 0.4):
        read(b, f"{first.read} is {second.read}")
    else:
        b.observe(reading.format(second.read), write.format(first.read))
