"""Outcomes that set a failure aside for a reason which a change to torch can itself bring on."""

from dataclasses import replace

from oracles.case import Case
from oracles.verdict import BROKEN_PROMISE, DECLINED, EAGER_DTENSOR, Outcome, Stage, Verdict


def unexcused(case: Case, outcome: Outcome, last_stage: Stage | None = None) -> Outcome | None:
    """The failure that export's refusal or a doubt about eager mode has set aside, if any.

    Its stage is the last that may have run, from which triage finds the first that has it.
    """
    stage = last_stage or (Stage.AOT if case.hints.route == "export" else Stage.INDUCTOR)
    if case.is_exported and (outcome.verdict, outcome.kind) == (Verdict.SKIPPED, DECLINED):
        said = outcome.message.replace(" by design", "", 1)
        return replace(
            outcome, verdict=Verdict.GRAPH_BREAK, kind="Refused", message=said, stage=stage
        )
    if outcome.verdict is Verdict.INVALID and outcome.kind in (BROKEN_PROMISE, EAGER_DTENSOR):
        said = f"the sides differ, and {outcome.message}"
        return replace(
            outcome, verdict=Verdict.WRONG, kind="values", message=said, detail=said, stage=stage
        )
    return None
