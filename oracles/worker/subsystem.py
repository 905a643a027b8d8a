"""Asks torch's own `CompilerBisector` (2.9 to 2.16) which part of Inductor a failure needs."""

from torch._inductor.compiler_bisector import CompilerBisector

from oracles.verdict import Verdict
from oracles.worker.judge import judge
from oracles.worker.sides import Sides


def subsystem_at_fault(sides: Sides) -> str | None:
    """The subsystem without which the case passes, if there is one. This spoils the worker."""
    try:
        result = CompilerBisector.do_bisect(lambda: judge(sides, None).verdict is Verdict.PASS)
    except Exception:  # the bisector gives up by raising, on failures that do not follow its steps
        return None
    if result is None or not result.subsystem:
        return None
    detail = str(result.debug_info or "").strip().partition("\n")[0]
    return str(result.subsystem) + (f" ({detail})" if detail not in ("", result.subsystem) else "")
