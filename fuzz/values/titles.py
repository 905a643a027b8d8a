"""One line about a failure, in torch's and Python's words: what differs, and where."""

import re

from fuzz.values import severity, symptoms
from oracles.case import Case
from oracles.cause import Cause
from oracles.difference import Difference
from oracles.verdict import Outcome, Stage, Verdict

_FAKE_CALL = r".*with fake tensors: call_\w+ (.*?)\(\*\(.*?(: got \w+\(|$)"
"""Its preamble and its operands would crowd out the function and the error."""
_LONGEST_VALUE = 40


def title(case: Case, outcome: Outcome, cause: Cause | None = None) -> str:
    cause = cause or Cause()
    if case.judges_kernel:  # a process that died could not say whose fault that is
        named = outcome.message.startswith(case.hints.launcher) or not outcome.verdict.differs
        return outcome.message if named else f"{case.hints.launcher}: {outcome.message}"
    if outcome.verdict is Verdict.WRONG:
        return _of_wrong_result(outcome, cause)
    if outcome.verdict in (Verdict.CRASH, Verdict.GRAPH_BREAK):
        message = re.sub(_FAKE_CALL, r"\1 on fake tensors\2", outcome.message)
        message = re.sub(symptoms.PATH, "...", message)[:140]
        raised = f"{outcome.kind} from {cause.operator}" if cause.operator else outcome.kind
        return f"{raised}: {message}" if message else f"{raised} in {outcome.where}"
    return outcome.message


def _of_wrong_result(outcome: Outcome, cause: Cause) -> str:
    """It names the operator at fault. Where none is known, it gives both sides' values."""
    first, *_ = outcome.differences or [Difference(outcome.where, outcome.kind, "", "")]
    stage, what = outcome.stage or Stage.DYNAMO, f"wrong {severity.subject(first)}"
    place = (cause.subsystem or outcome.part).removesuffix(f" ({cause.operator})")
    alone = outcome.operators if len(outcome.operators) == 1 and stage is not Stage.DYNAMO else ()
    if operator := cause.operator or next(iter(alone), None):
        return f"{what} from {operator} in {place}"
    said = f"{what}{' with a Triton kernel' * bool(outcome.kernels)} in {place}"
    eager, compiled = first.eager[:_LONGEST_VALUE], first.compiled[:_LONGEST_VALUE]
    return f"{said}: {first.path} is {compiled}, and in eager mode {eager}" if eager else said
