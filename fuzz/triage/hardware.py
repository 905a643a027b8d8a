"""Tries a failure from the emulated device on a real one.

The emulator can show what a GPU hides, such as a race that it happens to win or a stray access that
does not trap. A machine without a GPU still has one real device: the CPU, with Inductor's C++.
"""

from dataclasses import replace

from corpus import Record
from fuzz.runner import Runner
from fuzz.values.judgement import Judgement, same_failure
from oracles.target import Device
from oracles.verdict import Stage, Verdict


def real_record(runner: Runner, failure: Judgement) -> Record | None:
    """The record of the same failure on the CPU, or of a pass there. None if it cannot tell."""
    case, outcome = failure.case, failure.outcome
    if runner.device_for(case) is not Device.EMULATED or outcome.kernels or failure.failure_rate:
        return None
    verdict = outcome.verdict
    if outcome.stage is Stage.INDUCTOR:  # before that stage, nothing was emulated
        real = runner.with_fixes(failure.behind).run_on_cpu(case)
        strays = outcome.kind == "KernelFault" and real.verdict is Verdict.WRONG
        if not (real.verdict is Verdict.PASS or strays or same_failure(case, outcome, case, real)):
            return None
        verdict = real.verdict
    signature = failure.recorded if verdict is outcome.verdict else ""
    return replace(runner.record(verdict, signature), device=Device.CPU.value)
