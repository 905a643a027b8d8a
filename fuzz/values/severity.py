"""How soon a maintainer would want to fix a failure.

As in PyTorch's own triage, silent errors, memory faults and regressions come first, and bugs that
need a rare construct come last.
"""

import ast
import enum
import re
from collections.abc import Iterator
from dataclasses import dataclass

from oracles import syntax
from oracles.case import Case
from oracles.difference import DISTRIBUTION, ZEROS_FOR_NONE, Difference
from oracles.verdict import OVERFLOW, Outcome, Stage, Verdict

_MEMORY_FAULTS = {"KernelFault": "a kernel leaves its memory", "dead worker": "the process dies"}
_MEMORY_FAULTS[OVERFLOW] = "a kernel leaves its memory, on a huge tensor"
_GRADIENT = r"\.grad$|(^|<)gradient of "
_SHORT_CASE = 15
"""A case of at most so many lines is taken to need all that it contains."""
_REDUCED_CASE = 25
"""The same, where that only keeps a failure from being `high`."""

_UNUSUAL_CALLS = re.compile(
    r"(t|transpose|(un)?squeeze|set|resize|as_strided)_|as_strided_\w+|copysign"
)
_COMMON_SETTINGS = re.compile(r"capture_|cudagraphs|max_autotune|recompile_limit|cache_size_limit")
"""Those that a mode of `torch.compile` or `fullgraph` turns on, or that most users meet."""
_COMMON_DUNDERS = re.compile(
    r"__(init|post_init|call|enter|exit|getitem|len|iter|next|getattr|torch_\w+|main|slots)__"
)
_COMMON_PRIVATE = re.compile(
    r"_(foreach_\w+|check\w*|assert\w*|scaled_mm|higher_order_ops|dynamo|inductor|functorch"
    r"|asdict|replace)"
)
_RARE_NAMES = {
    *("builtins", "complex", "delattr", "globals", "groupby", "locals", "metaclass"),
    *("methodcaller", "send", "throw", "vars"),
}
_RARE_BASES = {"OrderedDict", "StopIteration", "defaultdict", "deque", "partial", "type"}


class Severity(str, enum.Enum):
    """The most urgent first."""

    HIGH = "high"
    NORMAL = "normal"
    LOW = "low"


@dataclass(frozen=True)
class Rating:
    """A severity, and the reason for it in a few words."""

    severity: Severity
    reason: str


def order(severity: str | None) -> int:
    """A sort key that puts `high` first. An entry stored without a severity counts as `normal`."""
    return {"high": 0, "low": 2}.get(severity or "", 1)


def rate(
    case: Case, outcome: Outcome, *, regressed: bool = False, right_by_default: bool = False
) -> Rating | None:
    """The rating of a failure, or None if there is none.

    `regressed` says that another install passes the case, or the same one without its patches.
    `right_by_default` says that it passes under Inductor, though not under its own back end.
    """
    if not outcome.verdict.differs or outcome.intended:
        return None
    if regressed:
        return Rating(Severity.HIGH, "a regression: the reference passes")
    rating = _rate_effect(outcome)
    if case.judges_kernel:
        is_silent = outcome.differences and outcome.verdict is Verdict.WRONG
        return Rating(Severity.HIGH, "a kernel is silently wrong") if is_silent else rating
    if rating.severity is not Severity.LOW and (rare := rare_construct(case, outcome.stage)):
        return Rating(Severity.LOW, f"the case has {rare}")
    if rating.severity is Severity.HIGH and right_by_default:
        return Rating(Severity.LOW, "it is right under the default back end")
    if rating.severity is Severity.HIGH and (unusual := _unusual(case)):
        return Rating(Severity.NORMAL, f"{rating.reason}, but it needs {unusual}")
    return rating


def _rate_effect(outcome: Outcome) -> Rating:
    if outcome.verdict is Verdict.GRAPH_BREAK:
        return Rating(Severity.LOW, "Dynamo declines the code, and says so")
    if outcome.verdict is Verdict.TIMEOUT:
        return Rating(Severity.NORMAL, "a hang")
    if outcome.kind in _MEMORY_FAULTS:
        return Rating(Severity.HIGH, _MEMORY_FAULTS[outcome.kind])
    if outcome.verdict is Verdict.CRASH:
        return Rating(Severity.NORMAL, "a crash")
    differences = outcome.differences or [Difference(outcome.where, outcome.kind, "", "")]
    return min(map(_rate_difference, differences), key=lambda rating: order(rating.severity))


def _rate_difference(difference: Difference) -> Rating:
    if difference.kind == "zero sign":
        return Rating(Severity.LOW, "only the sign of a zero differs")
    if not difference.beyond_default:
        return Rating(Severity.LOW, "within torch's default tolerances")
    if metadata := re.search(r"\.(__\w+__)", difference.path):
        return Rating(Severity.LOW, f"only the metadata {metadata[1]} differs")
    silent = difference.kind in ("values", DISTRIBUTION) or subject(difference) == "gradient"
    if silent:
        return Rating(Severity.HIGH, f"silently wrong {subject(difference)}")
    return Rating(Severity.NORMAL, f"wrong {subject(difference)}")


def subject(difference: Difference) -> str:
    """What differs, in torch's words: `gradient`, `dtype`, `Python value`."""
    if difference.kind in ("values", "type") and re.search(_GRADIENT, difference.path):
        return "gradient"
    if difference.path.startswith("ambient"):
        return "global state"
    words = {"value": "Python value", "type": "Python type", "zero sign": "sign of zero"}
    words[DISTRIBUTION] = "random numbers"
    words[ZEROS_FOR_NONE] = "type (zeros for None)"
    return words.get(difference.kind, difference.kind)


def rare_construct(case: Case, stage: Stage | None) -> str | None:
    """Something in the case that models and kernel libraries hardly contain, and that may matter.

    A script is code that someone really has. Python's constructs are gone from the graph that
    Dynamo hands on, so for a later stage only a private API in a short case counts.
    """
    if case.is_script:
        return None
    nodes = list(ast.walk(syntax.parse(case.source)))
    needed = {id(part) for node in filter(subclasses_tensor, nodes) for part in ast.walk(node)}
    nodes = [node for node in nodes if not (_names_a_type(node) or id(node) in needed)]
    in_dynamo = stage is Stage.DYNAMO
    if in_dynamo and (rare := next((name for node in nodes for name in _rare_python(node)), None)):
        return f"a rare construct ({rare})"
    for node in nodes if in_dynamo or case.lines <= _SHORT_CASE else ():
        match node:
            case ast.Attribute(ast.Name("torch"), name) if re.match(r"_[^_]", name):
                if not _COMMON_PRIVATE.fullmatch(name):
                    return f"a private API (torch.{name})"
    return None


def _unusual(case: Case) -> str | None:
    """Something that few models contain, in a case so short that it must be needed."""
    is_short = case.lines <= _REDUCED_CASE and not case.is_script
    for node in ast.walk(syntax.parse(case.source)) if is_short else ():
        match node:
            case ast.Attribute(attr=name) if _UNUSUAL_CALLS.fullmatch(name):
                return f"an unusual operator ({name})"
            case ast.keyword("options") | ast.Attribute(
                ast.Attribute(attr="config"), ctx=ast.Store()
            ):
                if not _COMMON_SETTINGS.search(ast.unparse(node)):
                    return "a setting that is not the default"
    return None


def subclasses_tensor(node: ast.AST) -> bool:
    """Such a class has to have special methods, and libraries of models are built on them."""
    return isinstance(node, ast.ClassDef) and "torch.Tensor" in map(ast.unparse, node.bases)


def _names_a_type(node: ast.AST) -> bool:
    """Whether this is `type(x).__name__`, with which a case merely shows what it got."""
    match node:
        case ast.Attribute(ast.Call(ast.Name("type")), "__name__" | "__qualname__"):
            return True
    return False


def _rare_python(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.ClassDef(bases=bases):
            names = {ast.unparse(base).rpartition(".")[2] for base in bases}
            yield from (f"a subclass of {name}" for name in sorted(names & _RARE_BASES))
        case ast.Delete(targets=[ast.Attribute(attr=name), *_]) if name != "grad":
            yield "deleting an attribute"
        case ast.Assign([ast.Attribute(owner, name)], value) if _is_class(owner):
            if name.startswith("__") or ast.unparse(value).startswith("property("):
                yield "replacing a special method or a property of a class"
        case ast.Constant(value=complex()):
            yield "a complex number"
        case (
            ast.Name(id=name)
            | ast.Attribute(attr=name)
            | ast.FunctionDef(name=name)
            | ast.keyword(arg=str(name))
        ):
            dunder = re.fullmatch(r"__\w+__", name) and not _COMMON_DUNDERS.fullmatch(name)
            if dunder or name in _RARE_NAMES:
                yield name


def _is_class(node: ast.expr) -> bool:
    return bool(re.fullmatch(r"[A-Z]\w*|type\(.*\)", ast.unparse(node)))
