"""Turns what a launcher raised into an outcome: its fault, its refusal, or the device's limit."""

import dis
import linecache
import re
import traceback
import types

from oracles.sides import errors
from oracles.verdict import DECLINED, Outcome, Verdict
from oracles.worker import gpus

_MOST_FRAMES = 3
_TOO_LARGE = re.compile(
    r"OutOfResources|OutOfMemoryError|exceeds triton maximum tensor numel|can't allocate memory"
)
_REFUSALS = re.compile(r"CompileTimeAssertionFailure|AutotunerError|NotImplementedError: no config")


def failure_of(error: BaseException, has_gpu: bool) -> Outcome:
    """The message of a fault says what the launcher does, as in `raises KeyError: 3`."""
    plain, whole = errors.eager_failure(error, has_gpu), "".join(traceback.format_exception(error))
    kind, said = type(error).__name__, _said(error)
    if fault := said if kind == "KernelFault" else gpus.fault_in(whole):
        said = f"has a memory fault: {fault}"
        return Outcome(Verdict.CRASH, "KernelFault", said, detail=_own_frames(error))
    if _TOO_LARGE.search(whole):
        return Outcome(Verdict.SKIPPED, message=f"too large for the device: {said}")
    if plain.verdict is Verdict.SKIPPED:
        return plain
    if _is_deliberate(error) or _REFUSALS.search(whole):
        return Outcome(Verdict.SKIPPED, DECLINED, f"the launcher declines them: {kind}: {said}")
    excerpt = str(error) * (kind == "CompilationError")
    detail = "\n".join(filter(None, [_own_frames(error), excerpt[-2000:]]))
    return Outcome(Verdict.CRASH, kind, f"raises {kind}: {said}", detail=detail)


def _own_frames(error: BaseException) -> str:
    """The innermost lines of the user's Python on the stack."""
    frames = [(f, line) for f, line in traceback.walk_tb(error.__traceback__) if _is_own(f)]
    return "\n".join(
        f"from {frame.f_code.co_name}, line {line}: "
        + linecache.getline(frame.f_code.co_filename, line).strip()
        for frame, line in frames[::-1][:_MOST_FRAMES]
    )


def _is_own(frame: types.FrameType) -> bool:
    package = str(frame.f_globals.get("__name__")).partition(".")[0]
    return package not in ("torch", "triton", "oracles", "contextlib")


def _said(error: BaseException) -> str:
    """Triton's errors start with an excerpt of the kernel, and have their cause last."""
    while type(error).__name__ == "CompilationError" and error.__cause__:
        error = error.__cause__
    text = str(getattr(error, "error_message", None) or error).strip()
    return text.partition("\n")[0][:400] or traceback.extract_tb(error.__traceback__)[-1].line or ""


def _is_deliberate(error: BaseException) -> bool:
    """Whether it comes from a `raise` or an `assert` in the user's own Python."""
    last = error.__traceback__
    while last and last.tb_next:
        last = last.tb_next
    if last is None:
        return False
    operation = dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]]
    return operation == "RAISE_VARARGS" and _is_own(last.tb_frame)
