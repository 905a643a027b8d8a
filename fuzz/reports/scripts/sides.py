"""A script's parts, in the order in which they run."""

import re
from dataclasses import dataclass

from fuzz.reports.scripts.checks import Check
from oracles.case import Case
from oracles.verdict import Outcome, Stage, Verdict

_OMITS_FUNCTION = re.compile(r"\bcompile\(\s*(\w+=|\)|\*)|[(, =]compile[,)\n](?!:)")
"""Code that may call `compile` with options alone, as a decorator does."""


@dataclass(frozen=True)
class Request:
    """What a script has to show, and how it is going to be used."""

    case: Case
    outcome: Outcome
    device: str
    """Source for the device, such as `"cpu"`."""
    pasted: bool
    """Whether it is for an issue. Otherwise it is a file that stays with an entry, or a test."""

    @property
    def pins_winner(self) -> bool:
        """Whether the result may depend on which autotune config wins."""
        is_tuned, outcome = "autotune" in self.case.source, self.outcome
        picks = outcome.winner and (is_tuned or outcome.stage is Stage.INDUCTOR)
        has_templates = is_tuned and outcome.stage is Stage.INDUCTOR and not self.case.has_kernel
        tunes = has_templates or (is_tuned and outcome.verdict is Verdict.WRONG)
        return bool(tunes or picks) and not self.case.hints.timed

    def settings(self) -> list[str]:
        """Statements that set torch as the oracle had it, where that matters."""
        outcome, lines = self.outcome, []
        if outcome.random_numbers == "eager" and outcome.stage is Stage.INDUCTOR:
            lines += ["import torch._inductor.config"]
            lines += ["torch._inductor.config.fallback_random = True"]
        convolves = "cuda" in self.device and "conv" in self.case.source.lower()
        if convolves and outcome.kind == "values" and outcome.stage is not Stage.DYNAMO:
            lines.append("torch.backends.cudnn.allow_tf32 = False")
        return lines


@dataclass(frozen=True)
class Sides:
    """Source that runs a case in eager mode and compiled. Any part may be empty."""

    definitions: str
    """What has to be at the top level of a module."""
    eager: str
    """It sets `expected`, unless `check` has no test."""
    compiled: str
    """It sets `actual` likewise."""
    check: Check
    inputs: str = ""
    """What comes before both sides."""


def calling_run(definitions: str, check: Check) -> Sides:
    """Sides that each call `run(compile)`, which the definitions have."""
    eager = "lambda fn, **options: fn"
    if check.runs_again or _OMITS_FUNCTION.search(definitions):
        definitions += "\n\ndef eager(fn=None, **options):\n    return eager if fn is None else fn"
        eager = "eager"
    if not check.test:
        return Sides(definitions, f"run({eager})  # works", "run(torch.compile)  # fails", check)
    return Sides(definitions, f"expected = run({eager})", "actual = run(torch.compile)", check)
