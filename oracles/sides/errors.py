"""Turns an exception from either side into an outcome.

Uses Dynamo's exception classes (torch 2.9 to 2.16).
"""

import re
import traceback
from dataclasses import replace

from torch._dynamo import eval_frame, exc

from oracles.difference import Difference
from oracles.probes import own_code
from oracles.probes.tracer import function_at
from oracles.routes.exporter import Refused
from oracles.sides.ranks import Ended
from oracles.verdict import DECLINED, Outcome, Stage, Verdict
from oracles.worker import gpus

# These raise on behalf of their callers, so they say nothing about where a failure arose.
_MESSENGERS = re.compile(
    r"\.(unimplemented(_v2)?|raise_unsupported|<\w+>)$|eval_frame\.(_fn|compile_wrapper)$"
    r"|^torch\.fx\.experimental\.(sym_node|recording)\.|^torch\._inductor\.runtime\.compile"
    r"|symbolic_shapes\.(\w*evaluate_\w+|guard_\w+)$"
    r"|^torch\._dynamo\.external_utils\.|_call_impl$|_contextlib\.decorate_context$"
)
_LONG_OPERANDS = r"\(\*\(.{120,}(?=: got \w+\()"
"""Those of a call on fake tensors, which would leave no room for its error."""
_MOST_FRAMES = 12
_CASE_FILE = re.compile(r"/case_\w{12}\.py$")
_MODULE_CALL = eval_frame.OptimizedModule.__call__.__code__
_NEEDS = {
    r"active drivers|Could not find an active GPU|cannot be accessed from Triton": (
        "launches a Triton kernel on tensors that this device cannot give it"
    ),
    r"No CUDA GPUs|no NVIDIA driver|not compiled with CUDA|CUDA driver initialization|"
    r"Cannot access accelerator|Cannot re-initialize CUDA|"
    r"CUDA driver version is insufficient": "needs a GPU",
    r"No working C\+\+ compiler|Failed to find C compiler": "needs a C++ compiler",
    r"fp8e4nv not supported in this arch|_scaled_mm is only supported": "needs a GPU with float8",
    r"No module named 'triton'": "needs Triton",
    r"out of resource: triton_tem_": "its template needs more shared memory than this GPU has",
}
_ONLY_ON_A_GPU = re.compile(
    r"(?i)(\b|is_)(cuda|gpu)s?\b|(not|un) ?(yet )?(support|implement|available).*\bcpu\b"
    r"|cpu.* (not|un) ?(yet )?(support|implement|available)|from the 'CPU' backend"
)
_DECLINES = re.compile(
    r"(?i)unsupported|unimplemented|NotImplemented|(not|n't) ?(yet |currently )?(support|implement)"
    r"|no (conversion rule|converter|lowering|translation)"
)
_SLIPS = AttributeError, ImportError, NameError, TypeError
"""A case that raises one of these would do so on a GPU too."""
_EXPORTERS = {"torch.export": Stage.DYNAMO, "torch._inductor": Stage.INDUCTOR}
"""By the module that a script calls into."""


class ScriptExit(Exception):
    """The script ended itself with an error."""


class Rejected(Exception):
    """A script took another course when it was compiled. The arguments are a `Difference`'s."""


def export_failure(error: BaseException, has_gpu: bool) -> Outcome | None:
    """The outcome for an error from within export or AOTInductor, which a script's eager run uses.

    What their entry points raise themselves, and what the model raises, is the script's mistake.
    """
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    homes = [str(frame.f_globals.get("__name__")) for frame in frames]
    entered = next((n for n, home in enumerate(homes) if home.startswith("torch.")), 0)
    stage = next((s for name, s in _EXPORTERS.items() if homes[entered].startswith(name)), None)
    is_mistake = isinstance(error, OSError) or own_code.is_users(frames[-1].f_code.co_filename)
    in_model = any(own_code.is_users(frame.f_code.co_filename) for frame in frames[entered:])
    if stage is None or is_mistake or len(set(homes[entered:])) < 3:
        return None
    if in_model or re.search("DataDependent|UserError|ConstraintViolation", type(error).__name__):
        return None
    failure = compiled_failure(error, has_gpu)
    return replace(failure, stage=stage if failure.verdict.differs else None, compiled=True)


def eager_failure(error: BaseException, has_gpu: bool) -> Outcome:
    """`invalid`, unless the case only needs what this device lacks."""
    if isinstance(error, Ended):
        ended = error.outcome
        if ended.verdict.differs:
            return Outcome(Verdict.INVALID, ended.kind, f"on the eager side, {ended.message}")
        return ended
    message = f"the eager side raises {type(error).__name__}: {_first_line(error)}"
    if isinstance(error, ScriptExit):
        message = f"on the eager side, {_first_line(error)}"
    invalid = Outcome(Verdict.INVALID, type(error).__name__, message, detail=_traceback(error))
    asserted = traceback.extract_tb(error.__traceback__)[-1].line or ""
    said = asserted + _text(error) if isinstance(error, AssertionError) else _first_line(error)
    if not has_gpu and _ONLY_ON_A_GPU.search(said) and not isinstance(error, _SLIPS):
        invalid = Outcome(Verdict.SKIPPED, message=f"needs a GPU: {message}")
    return _unmet_need(error, has_gpu) or invalid


def compiled_failure(error: BaseException, has_gpu: bool) -> Outcome:
    """`graph-break` if Dynamo declined the program, else `crash`."""
    if isinstance(error, Rejected):
        said = (found := Difference(*error.args)).sentence()
        return Outcome(Verdict.WRONG, found.kind, said, found.path, said, differences=(found,))
    if isinstance(error, Ended):
        return error.outcome
    if isinstance(error, Refused):
        return Outcome(Verdict.SKIPPED, DECLINED, f"export refuses it by design: {error}")
    declined = isinstance(error, (exc.Unsupported, exc.UserError))
    cause = _unwrap(error)
    if _backend_declines(cause):
        said = _first_line(cause) or type(cause).__name__
        return Outcome(Verdict.SKIPPED, DECLINED, f"the back end declines it: {said}")
    failure = Outcome(
        Verdict.GRAPH_BREAK if declined else Verdict.CRASH,
        kind=type(cause).__name__,
        message=_summary(cause),
        where=_innermost_frame(cause),
        detail=_traceback(error),
        in_case=_is_from_case(error),
        frames=_frames(cause),
        raised_at=_line_being_traced(error),
    )
    if has_gpu and (fault := gpus.fault_in("".join(traceback.format_exception(error)))):
        # The error comes from whichever call is next, so its place says nothing.
        return Outcome(Verdict.CRASH, "KernelFault", fault, detail=failure.detail)
    return _unmet_need(error, has_gpu) or failure


def _backend_declines(error: BaseException) -> bool:
    """Whether a user's back end, and not torch beneath it, says that it lacks something."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    if not any(own_code.is_of_a_backend(frame.f_code.co_filename) for frame in frames):
        return False
    in_torch = str(frames[-1].f_globals.get("__name__")).startswith("torch.")
    is_slip = isinstance(error, TypeError) and "operand type" in _text(error)
    said = f"{type(error).__name__}: {_text(error).partition('While executing')[0]}"
    return not (in_torch or is_slip) and bool(_DECLINES.search(said))


def _unmet_need(error: BaseException, has_gpu: bool) -> Outcome | None:
    if shortage := gpus.shortage_in(_text(error)):
        return Outcome(Verdict.SKIPPED, message=shortage)
    for pattern, reason in _NEEDS.items():
        if re.search(pattern, _text(error)) and not (has_gpu and "Triton kernel" in reason):
            return Outcome(Verdict.SKIPPED, message=reason)
    return None


def _unwrap(error: BaseException) -> BaseException:
    """The exception behind those that only say which part of the compiler was running."""
    wrappers = {"InternalTorchDynamoError", "LoweringException", "CompilationError"}
    while True:
        inner = getattr(error, "inner_exception", None)
        if inner is None and type(error).__name__ in wrappers:
            inner = error.__cause__ or error.__context__
        if not isinstance(inner, BaseException):
            return error
        error = inner


def _summary(error: BaseException) -> str:
    """The line of a message that names the cause."""
    text = _text(error)
    if type(error).__name__ == "CompilationError":
        return str(getattr(error, "error_message", None) or _first_line(error))
    if compiler_error := re.search(r"\berror: (.*)", text if "C++ compile" in text else ""):
        return compiler_error[1]
    if syntax_error := re.search(r"^(SyntaxError: .*)", text, re.MULTILINE):
        return syntax_error[1]
    if explanation := re.search(r"^\s+Explanation: (.*)", text, re.MULTILINE):
        said = re.sub(_LONG_OPERANDS, "(*(...))", explanation[1])
        return f"{_first_line(error)}: {said}"[:400]
    return _first_line(error)


def _text(error: BaseException) -> str:
    try:
        return str(error)
    except Exception:
        return "(the message cannot be printed)"


def _first_line(error: BaseException) -> str:
    places = r"\n+(?:from user code:|While executing|Set TORCH)| Stack trace: "
    own = re.split(places, _text(error))[0]
    return own.strip().partition("\n")[0][:400]


def _innermost_frame(error: BaseException) -> str:
    """The last function of torch, or of a user's back end, on the stack.

    A launch counts as one place, tuned or not.
    An endless recursion stops anywhere, so it is known by the first name among those that recur.
    """
    places = []
    for frame, _ in traceback.walk_tb(error.__traceback__):
        module, function = frame.f_globals.get("__name__", ""), frame.f_code.co_name
        passes_on = _MESSENGERS.search(f"{module}.{function}") or frame.f_code is _MODULE_CALL
        is_own = own_code.is_of_a_backend(frame.f_code.co_filename)
        if (module.startswith("torch.") or is_own) and not passes_on:
            tuned = module.endswith("triton_heuristics")
            places.append(module if tuned else f"{module}.{function}")
    recurring = [place for place in set(places) if places.count(place) > _MOST_FRAMES]
    if recurring and isinstance(error, RecursionError):
        return min(recurring)
    return places[-1] if places else ""


def _frames(error: BaseException) -> tuple[str, ...]:
    """The innermost functions of torch on the stack. Naming one takes a parse of its file."""
    frames = list(traceback.walk_tb(error.__traceback__))[::-1][:_MOST_FRAMES]
    named = (function_at(frame.f_code.co_filename, line) for frame, line in frames)
    return tuple(dict.fromkeys(filter(None, named)))


def _line_being_traced(error: BaseException) -> int | None:
    line = None
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if frame.f_code.co_name == "step" and "symbolic_convert" in frame.f_code.co_filename:
            translator = frame.f_locals["self"]
            line = translator.lineno if _CASE_FILE.search(translator.f_code.co_filename) else line
    stack = getattr(error, "real_stack", None) or ()  # Dynamo keeps this where it drops its frames
    return next((f.lineno for f in reversed(stack) if _CASE_FILE.search(f.filename)), line)


def _is_from_case(error: BaseException) -> bool:
    """Whether the case's own code raised it, as Dynamo rewrote it or on what Dynamo gave it."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    return bool(frames and _CASE_FILE.search(frames[-1].f_code.co_filename))


def _traceback(error: BaseException) -> str:
    text = "".join(traceback.format_exception(error, limit=-12))
    return text if len(text) < 8000 else f"{text[:2000]}\n...\n{text[-6000:]}"
