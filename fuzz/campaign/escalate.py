"""Looks for the silent form of a bug that showed as a crash, or as wrong aliasing or metadata."""

import contextlib

from fuzz.runner import Runner
from fuzz.search.programs import CannotRewrite, rewritten
from fuzz.values.judgement import Judgement
from fuzz.values.severity import Severity
from generators.rewrites import Leads
from oracles.verdict import Verdict

_TRIES = 8
_EDITS = {
    "aliasing": ("write-to-result", "write-to-argument", "call-again"),
    "crash": ("change-size", "change-number", "change-layout", "reorder-numbers", "other-operand"),
    "metadata": ("change-values", "change-number", "add-operator", "add-backward"),
}
"""A write shows wrong aliasing. Other sizes may slip past the check that caught a crash, and a
wrong dtype or shape may change what is computed from it."""


def is_worth_escalating(failure: Judgement) -> bool:
    is_loud = failure.verdict in (Verdict.CRASH, Verdict.WRONG) and not failure.case.is_script
    return is_loud and failure.severity == Severity.NORMAL and failure.outcome.kind != "values"


def escalated(runner: Runner, failure: Judgement) -> Judgement | None:
    """The first small edit of a minimized case that is silently wrong. It may be another bug."""
    runner, outcome = runner.with_fixes(failure.fixes), failure.outcome
    kind = "crash" if outcome.verdict is Verdict.CRASH else outcome.kind
    leads, tried = Leads(device=runner.build.device.value), {failure.case.source}
    with contextlib.suppress(CannotRewrite):
        for number in range(_TRIES):
            edits = _EDITS.get(kind, _EDITS["metadata"])
            case, _ = rewritten(runner, failure.case, f"escalate {number}", leads, None, edits)
            if case.source not in tried:
                tried.add(case.source)
                edited = Judgement(case, runner.run(case, outcome.stage), fixes=failure.fixes)
                if edited.verdict is Verdict.WRONG and edited.severity == Severity.HIGH:
                    return edited
    return None
