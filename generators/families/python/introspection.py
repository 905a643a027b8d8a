"""What a program can ask about a callable: attributes, signatures and identity."""

from generators.builder import Builder, require
from generators.families.breaks import maybe_break
from generators.families.events import turns
from generators.families.python.functions import function
from generators.features import statement
from generators.model import Place
from generators.values import Function

_DUNDERS = ("name", "doc", "qualname", "module", "defaults", "kwdefaults", "annotations")
_READS = {
    "dotted": "{f}.{a}",
    "default": 'getattr({f}, "{a}", None)',
    "hasattr": 'hasattr({f}, "{a}")',
    "getattr": 'getattr({f}, "{a}")',
}
_QUESTIONS = {
    "callable": "callable({f})",
    "type": "type({f}).__name__",
    "is-function": "isinstance({f}, types.FunctionType), isinstance({f}, functools.partial)",
    "inspect-kind": "inspect.isfunction({f}), inspect.ismethod({f})",
    "dict-size": "len({f}.__dict__)",
    "dict-keys": "sorted(vars({f}))",
    "in-dict": '"__wrapped__" in {f}.__dict__',
    "signature": "list(inspect.signature({f}).parameters)",
    "signature-defaults": "str(inspect.signature({f})).count('=')",
    "code": "{f}.__code__.co_argcount, {f}.__code__.co_name",
    "wrapped-name": "{f}.__wrapped__.__name__",
    "unwrap": "inspect.unwrap({f}) is {f}",
    "partial-parts": "len({f}.args), sorted({f}.keywords)",
    "method-parts": "type({f}.__self__).__name__, {f}.__func__.__name__",
    "closure": "len({f}.__closure__ or ())",
    "cache-parameters": "{f}.cache_parameters()",
    "name-length": "len({f}.__name__)",
    "formatted": 'f"{{{f}.__name__}}: {{{f}.__doc__}}"',
}
_COMPARISONS = {
    "is": "{f} is {g}",
    "equal": "{f} == {g}, {f} != {g}",
    "in-list": "{f} in [{g}]",
    "in-set": "len({{{f}, {g}}})",
    "dict-key": "{{{f}: 1, {g}: 2}}[{f}]",
    "wrapped-is": 'getattr({f}, "__wrapped__", None) is {g}',
    "id": "id({f}) == id({g})",
}
_WRITES = {
    "setattr": "{f}.unit = 7",
    "through-dict": '{f}.__dict__["unit"] = 7',
    "dict-update": "vars({f}).update(unit=7)",
    "deleted": "{f}.unit = 7\ndel {f}.unit",
}


def _subject(b: Builder, least_wrappers: int = 0) -> Function:
    f = function(b, least_wrappers)
    require(not b.has("compiler-wrapper"))
    return f


@statement("wrappers", 20)
def read_attribute(b: Builder) -> None:
    """Read some of the attributes that `functools.wraps` copies, or others that functions have."""
    f = _subject(b, least_wrappers=b.pick(0, 1, 1, 1))
    names = {name: f"__{name}__" for name in _DUNDERS} | {"custom": "unit"}
    for turn in turns(b, 1, 2, 3):
        with b.inside(b.ask("read")):
            attribute = b.variant("attribute", names, 0.9 if turn else 0.3)
            read = b.variant("attribute-read", _READS, 0.3).format(f=f, a=attribute)
            if attribute in ("__name__", "__doc__") and f.named:
                b.observe(read)
            else:
                b.observe_outcome(read, "AttributeError")


@statement("wrappers", 3)
def ask(b: Builder) -> None:
    """Ask something that only some callables can answer."""
    question = b.variant("question", _QUESTIONS, 0.95)
    b.observe_outcome(question.format(f=_subject(b)), "(AttributeError, TypeError, ValueError)")


@statement("wrappers", 1.5)
def compare(b: Builder) -> None:
    """Compare two callables, which may be one."""
    f = _subject(b)
    b.observe(b.variant("identity", _COMPARISONS, 0.85).format(f=f, g=b.find(Function)))


@statement("wrappers", 1.5)
def write_attribute(b: Builder) -> None:
    """Give a function an attribute during the trace, and read it back another way."""
    f = b.name("marked")
    b.define(f"def {f}(v):\n    return v", f)
    write = b.variant("attribute-write", _WRITES, 0.6).format(f=f)
    reads = {
        "getattr": f'getattr({f}, "unit", None)',
        "dict": f'{f}.__dict__.get("unit")',
        "hasattr": f'hasattr({f}, "unit")',
    }
    before = f"{write}\n{maybe_break(b, 'attribute.across-break', 0.1)}".strip()
    b.observe(b.variant("attribute-reread", reads), before)
    if b.maybe("attribute.seen-outside", 0.3):
        b.observe(f'getattr({f}, "unit", None)', place=Place.AFTER)


@statement("wrappers", 1)
def probe_object(b: Builder) -> None:
    """Ask a value or a type for an attribute that it may lack."""
    t = b.plain_tensor()
    owners = {
        "tensor": t.name,
        "builtin-type": b.pick("float", "int", "list", "dict", "str"),
        "builtin-value": b.pick("1.5", "(1, 2)", "[1]", '"text"', "None", "range(2)"),
        "builtin-function": b.pick("len", "math.sin"),
        "module": b.pick("math", "torch"),
        "torch-function": "torch.add",
        "dtype": f"{t}.dtype",
        "shape": f"{t}.shape",
        "exception": 'ValueError("bad")',
    }
    name = b.pick("missing", "missing", "__name__", "__len__", "real", "args")
    owner = b.variant("probed", owners, 0.9)
    probes = {
        "hasattr": f'hasattr({owner}, "{name}")',
        "default": f'getattr({owner}, "{name}", None) is None',
        "caught": f'[getattr({owner}, "{name}"), "found"][1]',
    }
    b.observe_outcome(b.variant("probe", probes, 0.66), "AttributeError")
