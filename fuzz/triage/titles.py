"""One line about a failure, in torch's and Python's words: what differs, and where."""

import ast
import re

from fuzz.triage import severity, signatures
from generators.helpers import HELPERS
from oracles import syntax
from oracles.case import Case
from oracles.cause import Cause
from oracles.difference import Difference
from oracles.verdict import Outcome, Stage, Verdict

_STAGES = {Stage.DYNAMO: "Dynamo", Stage.AOT: "AOTAutograd", Stage.INDUCTOR: "Inductor"}
_KEYWORDS = {"classdef": "class", "delete": "del", "yieldfrom": "yield from"}
_ARITHMETIC = {"augassign", "floordiv", "matmult", "mod", "mult", "noteq", "sub", "usub"}
_OF_ANY_KERNEL = {
    *("Config", "cdiv", "constexpr", "contiguous", "empty_like", "jit", "key", "load", "mask"),
    *("numel", "program_id", "store"),
}
_MOST_NAMES = 6
_FAKE_CALL = r".*with fake tensors: call_\w+ (.*?)\(\*\(.*?(: got \w+\(|$)"
"""Its preamble and its operands would crowd out the function and the error."""


def title(case: Case, outcome: Outcome, cause: Cause | None = None) -> str:
    cause = cause or Cause()
    if outcome.verdict is Verdict.WRONG:
        first, *_ = outcome.differences or [Difference(outcome.where, outcome.kind, "", "")]
        place = cause.subsystem or _STAGES[outcome.stage or Stage.DYNAMO]
        place = place.removesuffix(f" ({cause.operator})")
        return f"wrong {severity.subject(first)}{_through(case, outcome, cause)} in {place}"
    if outcome.verdict in (Verdict.CRASH, Verdict.GRAPH_BREAK):
        message = re.sub(_FAKE_CALL, r"\1 on fake tensors\2", outcome.message)
        message = re.sub(signatures.PATH, "...", message)[:140]
        raised = f"{outcome.kind} from {cause.operator}" if cause.operator else outcome.kind
        return f"{raised}: {message}" if message else f"{raised} in {outcome.where}"
    return outcome.message


def _through(case: Case, outcome: Outcome, cause: Cause) -> str:
    """The operator at fault, or else what the case uses: operators, or for Dynamo, Python."""
    if cause.operator:
        return f" from {cause.operator}"
    names = list(outcome.operators) if outcome.stage is not Stage.DYNAMO else []
    dull = _ARITHMETIC | _OF_ANY_KERNEL if outcome.kernels else _ARITHMETIC
    tree = syntax.parse(case.source)
    plain = [node for node in tree.body if not severity.subclasses_tensor(node)]
    own = [node for node in plain if getattr(node, "name", "") not in HELPERS]
    used = signatures.traits(ast.unparse(ast.Module(own, [])))
    traits = [name for name in used if name not in dull]
    names = names or [_KEYWORDS.get(name, name) for name in traits] or list(outcome.operators)
    names = ["a tensor subclass"] * (plain != tree.body) + names
    names = ["a Triton kernel"] * bool(outcome.kernels) + names
    more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return f" with {', '.join(names[:_MOST_NAMES])}{more}" if names else ""
