"""Argument binding: any signature against any call, with wrong calls caught."""

from generators.builder import Builder
from generators.features import statement
from generators.kinship import akin, incidental
from generators.model import Place
from generators.values import Range

_CALLEES = {
    "function": ("{define}", "{f}"),
    "partial": ("{define}", "functools.partial({f}, {v})"),
    "partial-keyword": ("{define}", "functools.partial({f}, c=9)"),
    "forwarded": ("{define}", "(lambda *args, **kwargs: {f}(*args, **kwargs))"),
    "method": ("class {f}:\n    {method}", "{f}().bind"),
    "unbound-method": ("class {f}:\n    {method}", "functools.partial({f}.bind, None)"),
    "classmethod": ("class {f}:\n    @classmethod\n    {method}", "{f}.bind"),
}


def _signature(b: Builder) -> tuple[str, str]:
    """Parameters, and an expression that shows what each was bound to."""
    parameters, shown = ["a"], ["a"]
    if b.maybe("parameter.positional-only", 0.3):
        parameters.append("/")
    parameters.append("b=2" if b.maybe("parameter.default", 0.6) else "b")
    shown.append("b")
    rest = b.maybe("parameter.varargs", 0.35)
    if rest:
        parameters.append("*rest")
        shown.append("rest")
    if b.maybe("parameter.keyword-only", 0.5):
        parameters += ["*"] * (not rest) + [b.pick("c=3", "c=3", "c")]
        shown.append("c")
    if b.maybe("parameter.kwargs", 0.35):
        parameters.append("**extra")
        shown.append("list(extra.items())")
    return ", ".join(parameters), ", ".join(shown)


def _arguments(b: Builder, first: str) -> str:
    counts = {"two": [first, "5"], "one": [first], "none": [], "three": [first, "5", "6"]}
    arguments = b.variant("positional", counts)
    if arguments and b.maybe("argument.starred", 0.2):
        arguments = [f"*[{', '.join(arguments)}]"]
    keywords = {name: 7 + i for i, name in enumerate("zcba") if b.maybe(f"keyword.{name}", 0.2)}
    if keywords and b.maybe("argument.double-starred", 0.3):
        return ", ".join([*arguments, f"**{keywords}".replace("'", '"')])
    return ", ".join([*arguments, *(f"{name}={value}" for name, value in keywords.items())])


@statement("wrappers", 3)
def bind(b: Builder) -> None:
    """Call a function that returns its arguments. The call may be wrong."""
    t = b.plain_tensor()
    parameters, shown = _signature(b)
    define, callee = b.variant("callee", _CALLEES)
    f = b.name("Binder" if define.startswith("class") else "bind")
    function = f"def {f}({parameters}):\n    return {shown}"
    method = f"def bind(self, {parameters}):\n        return {shown}"
    b.define(define.format(f=f, define=function, method=method), f)
    operand = b.derive(t, f"{t} * 2", t.range * Range(2))
    call = f"{callee.format(f=f, v=4)}({_arguments(b, operand.name)})"
    b.observe_outcome(call, "TypeError")


@statement("wrappers", 1.5)
def record(b: Builder) -> None:
    """Build a namedtuple or a dataclass in the trace, and take it apart or return it."""
    t, cls = b.plain_tensor(), b.name("Pair")
    fields = "\n    value: object\n    count: int = 2"
    kinds = {
        "namedtuple": f'{cls} = collections.namedtuple("{cls}", "value count", defaults=[2])',
        "typed-namedtuple": f"class {cls}(typing.NamedTuple):{fields}",
        "dataclass": f"@dataclasses.dataclass\nclass {cls}:{fields}",
        "frozen-dataclass": f"@dataclasses.dataclass(frozen=True)\nclass {cls}:{fields}",
        "slots-dataclass": f"@dataclasses.dataclass(slots=True)\nclass {cls}:{fields}",
    }
    source = b.variant("record", kinds, 0.7)
    b.define(source, cls, latest=Place.SETUP)
    made = f"{cls}({_arguments(b, f'{t} + 1') if b.maybe('record.any-call', 0.2) else f'{t} + 1'})"
    replaced = (
        "dataclasses.replace({}, count=5)" if "dataclass" in source else "{}._replace(count=5)"
    )
    uses = {
        "returned": "{}",
        "field": "{}.count",
        "replaced": replaced,
        "as-dict": "dataclasses.fields({})[1].name" if "dataclass" in source else "{}._asdict()",
        "copied": "copy.copy({})",
    }
    b.observe_outcome(b.variant("record-use", uses, 0.7).format(made), "TypeError")


incidental("callee.*", "argument.*", "positional.*", "parameter.default")
akin("keyword", "keyword.*")
akin("record.dataclass", "record.*dataclass")
