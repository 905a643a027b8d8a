"""Callables that share one code object, and with it the compiler's cache, but differ in a value."""

from generators.builder import Builder, require
from generators.families.events import class_source
from generators.families.state.holders import IT, hold
from generators.families.state.payloads import PAYLOADS
from generators.features import statement
from generators.model import Place
from generators.render import indent

_INIT = "def __init__(self, level):\n    self.level = level"
_CALL = "def __call__(self, v):\n    return {e}"
_INNER = "def apply(v):\n    return {e}"
_MAKERS = {
    "closure": (f"{_INNER}\n\nreturn apply", "level"),
    "default": ("def apply(v, kept=level):\n    return {e}\n\nreturn apply", "kept"),
    "keyword-default": ("def apply(v, *, kept=level):\n    return {e}\n\nreturn apply", "kept"),
    "attribute": (f"{_INNER}\n\napply.level = level\nreturn apply", "apply.level"),
    "partial": ("return functools.partial(lambda v, kept: ({e}), kept=level)", "kept"),
    "decorated": (
        f"{_INNER}\n\nreturn functools.wraps(apply)(lambda *args: apply(*args))",
        "level",
    ),
    "no-grad": (f"{_INNER}\n\nreturn torch.no_grad()(apply)", "level"),
    "class": (
        class_source("Local", "kept = [level]", _CALL) + "\n\nreturn Local()",
        "self.kept[0]",
    ),
}
_MODULE = class_source(
    "{C}(torch.nn.Module)",
    "def __init__(self, level):\n    super().__init__()\n    self.level = level",
    "def forward(self, v):\n    return {e}",
)
_OWNERS = {
    "instance": (class_source("{C}", _INIT, _CALL), ""),
    "method": (class_source("{C}", _INIT, "def apply(self, v):\n    return {e}"), ".apply"),
    "module": (_MODULE, ""),
    "forward": (_MODULE, ".forward"),
}


def _maker(b: Builder, reading: str) -> str:
    """A template for a callable of one tensor that holds a value and reads it."""
    kind = b.variant("sibling", {name: name for name in (*_MAKERS, *_OWNERS)}, 0.85)
    if kind in _OWNERS:
        name, (source, suffix), kept = b.name("Sibling"), _OWNERS[kind], "self.level"
    else:
        name, suffix, (body, kept) = b.name("make"), "", _MAKERS[kind]
        source = f"def {name}(level):\n{indent(body)}"
    expression = reading.replace(IT, kept).replace("{t}", "v")
    b.define(source.replace("{C}", name).replace("{e}", expression), name, latest=Place.SETUP)
    return f"{name}({IT}){suffix}"


@statement("guards", 3.5)
def siblings(b: Builder) -> None:
    """Two such callables are compiled one by one, swapped between calls, or both traced."""
    t, payload = b.plain_tensor(most=200), PAYLOADS(b)
    require(not payload.in_place)
    maker = _maker(b, payload.reading)
    one, other = (maker.replace(IT, value) for value in (payload.before, payload.after))
    name = b.name("siblings")
    ways = {name: name for name in ("swapped", "compiled-apart", "both-traced")}
    way = b.variant("siblings", ways, 0.7)
    if way == "swapped":
        b.emit(Place.ARGUMENT, f"{name} = {one}", name)
        b.change(b.later_call(), f"{name} = {other}", name)
        b.observe(f"{name}({t})")
    elif way == "both-traced":
        b.emit(Place.SETUP, f"{name} = [{one}, {other}]", name)
        b.change(b.later_call(), f"{name}.reverse()", name)
        b.observe(f"[apply({t}) for apply in {name}]")
    else:
        compiled = f'compile(apply, backend="{b.frame.backend}")'
        b.emit(Place.SETUP, f"{name} = [{compiled} for apply in ({one}, {other})]", name)
        given = "torch.arange(-2.0, 4.0, device=device)"
        b.observe(f"[apply({given}) for apply in {name}]", place=Place.AFTER)


@statement("guards", 1)
def written_by_another(b: Builder) -> None:
    """What the trace reads is written by another function: a compiled one, or one it cannot see."""
    t, slot, f = b.plain_tensor(most=200), hold(b, "2"), b.name("advance")
    require(slot.traceable and slot.read != slot.root)
    code = f"def {f}(v):\n    {slot.store(f'{slot.read} + 1')}\n    return v + 1\n\n{f} = "
    if b.maybe("writer.disabled", 0.35):
        b.note("breaks")
        b.emit(Place.SETUP, f"{code}torch.compiler.disable({f})", f)
    else:
        b.emit(Place.SETUP, f'{code}compile({f}, backend="{b.frame.backend}")', f)
    if b.maybe("writer.called-in-trace", 0.5):
        b.observe(f"{t} + {slot.read}, {f}({t}), {t} - {slot.read}")
    else:
        b.observe(f"{t} + {slot.read}")
        b.observe(f"{f}(torch.ones(2, device=device)), {slot.read}", place=Place.AFTER)
