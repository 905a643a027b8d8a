"""Argument binding: any signature against any call, with wrong calls caught."""

import re

from generators.builder import Builder
from generators.features import statement
from generators.model import Place
from generators.values import Range

_CHILD = "\n\nclass {f}({f}Base):\n    tag = 2"
_CALLEES = {
    "function": ("{define}", "{f}"),
    "partial": ("{define}", "functools.partial({f}, {v})"),
    "partial-keyword": ("{define}", "functools.partial({f}, c=9)"),
    "partial-default": ("{define}", "functools.partial({f}, b=9)"),
    "forwarded": ("{define}", "(lambda *args, **kwargs: {f}(*args, **kwargs))"),
    "cached": ("@functools.lru_cache\n{define}", "{f}"),
    "method": ("{header}{method}", "{f}().bind"),
    "unbound-method": ("{header}{method}", "functools.partial({f}.bind, {f})"),
    "call-method": ("{header}{method}\n\n    __call__ = bind", "{f}()"),
    "classmethod": ("{header}@classmethod\n    {method}", "{f}.bind"),
    "inherited-method": ("{base}{method}" + _CHILD, "{f}().bind"),
    "inherited-classmethod": (
        "{base}@classmethod\n    {method}" + _CHILD,
        "{f}.bind",
    ),
}


def _signature(b: Builder) -> tuple[str, str]:
    """Parameters, and an expression that shows what each was bound to."""
    parameters, shown = ["a"], ["a"]
    if b.maybe("parameter.positional-only", 0.3):
        parameters.append("/")
    parameters.append("b=2" if b.maybe("parameter.default", 0.6) else "b")
    shown.append("b")
    if b.maybe("parameter.second-default", 0.4):
        parameters.append("d=4")
        shown.append("d")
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


def _fitting_arguments(b: Builder, parameters: str, first: str) -> str:
    """Arguments that the signature takes, with keywords where it allows them."""
    arguments = [first]
    if "b=" not in parameters or b.chance("b", 0.6):
        arguments.append("b=5" if b.maybe("keyword.b", 0.5) else "5")
    if re.search(r"\bc\b(?!=)", parameters) or ("c=" in parameters and b.maybe("keyword.c", 0.6)):
        arguments.append("c=8")
    return ", ".join(arguments + ["z=7"] * ("**" in parameters and b.maybe("keyword.z", 0.6)))


@statement("wrappers", 6)
def bind(b: Builder) -> None:
    """Call a function that returns its arguments. The call may be wrong."""
    t = b.plain_tensor()
    parameters, shown = _signature(b)
    define, callee = b.variant("callee", _CALLEES, 0.8)
    f = b.name("bind" if "{define}" in define else "Binder")
    parts = {
        "define": f"def {f}({parameters}):\n    return {shown}",
        "method": f"def bind(self, {parameters}):\n        return self.tag, {shown}",
        "header": f"class {f}:\n    tag = 1\n\n    ",
        "base": f"class {f}Base:\n    tag = 1\n\n    ",
    }
    cached = "cache" in define
    b.define(define.format(f=f, **parts), f, latest=Place.SETUP if cached else Place.BODY)
    first = "1" if cached else b.derive(t, f"{t} * 2", t.range * Range(2)).name
    fitting = b.chance("fitting", 0.6)
    arguments = _fitting_arguments(b, parameters, first) if fitting else _arguments(b, first)
    call = callee.format(f=f, v=4) + "({})"
    calls = [call.format(arguments)]
    if b.maybe("argument.varied", 0.5):  # what is remembered of one call must not serve the next
        calls.append(call.format(re.sub(r"\b\d+(?=\D*$)", "3", arguments)))
    b.observe_outcome(", ".join(calls), "TypeError")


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
