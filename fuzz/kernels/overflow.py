"""Grows one size of an operation until a tensor has more elements than 32 bits can count."""

import bisect
import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

from fuzz.kernels.subject import Fault, Subject, fails
from fuzz.runner import Runner
from generators.kernel_cases.call import Call, elements
from generators.kernel_cases.draws import dtypes_of, open_sizes, plainest
from generators.plugins import Operation, TensorInput, names_in
from oracles.target import Device
from oracles.verdict import OVERFLOW, Outcome, Verdict
from oracles.worker.limits import Cancelled

LONGEST = 1 << 24
"""The most rows or tokens that a registration is taken to promise by leaving a size open."""
_LIMIT, _FAR_BELOW = 1 << 31, 1 << 20
_NARROW, _WIDEST, _ALL_OTHERS = 2, 1024, 1 << 15


@dataclass(frozen=True)
class Overflow:
    """What the attempts came to."""

    fault: Fault | None = None
    is_promised: bool = False
    """Whether one open size reaches the fault by itself, with the other open ones small."""
    untried: str = ""
    """Why no huge call could be judged, if none could."""


def look_for_overflow(runner: Runner, subject: Subject) -> Overflow:
    """A GPU has to hold the tensors, so there they only just pass the limit."""
    on_gpu, operation = runner.build.device is Device.CUDA, subject.operation
    goal = _LIMIT + _LIMIT // (64 if on_gpu else 2)
    found, reasons, tried = Overflow(), [], False
    for name in _growing(operation):
        wide, narrow = (_start(operation, name, width) for width in (_width(operation), _NARROW))
        if not (size := _size_for(operation, wide, name, goal)):
            continue
        fault = _attempt(runner, subject, wide.resized(name, size), name)
        if fault.judgement.verdict is Verdict.PASS or fails(fault.judgement):
            tried = True
        else:
            reasons.append(fault.judgement.outcome.message)
        if not _overflows(fault):
            continue
        alone = fault
        if wide != narrow or size > LONGEST:
            size = min(_size_for(operation, narrow, name, goal), LONGEST)
            alone = _attempt(runner, subject, narrow.resized(name, size), name)
        if _overflows(alone) and (smallest := _first(runner, subject, alone, name)):
            return Overflow(smallest, is_promised=True)
        found = found if found.fault else Overflow(_first(runner, subject, fault, name))
    untried = "" if tried else next(iter(reasons), "the registration leaves no size open")
    return replace(found, untried=untried)


def _overflows(fault: Fault) -> bool:
    return fault.judgement.outcome.kind == OVERFLOW


def _attempt(runner: Runner, subject: Subject, call: Call, name: str) -> Fault:
    """If the backward has no room or cannot be judged, the forward is tried alone."""
    fault, plain = Fault(call, subject.judged(runner, call)), call.without_gradients()
    if _overflows(fault) and runner.build.device is Device.CUDA:
        small = call.resized(name, _size_for(subject.operation, call, name, _FAR_BELOW))
        if subject.judged(runner, small).verdict is not Verdict.PASS:
            said = "with no allowance, its results seem wrong far below the limit too"
            fault = Fault(
                call, replace(fault.judgement, outcome=Outcome(Verdict.SKIPPED, message=said))
            )
    if fault.judgement.verdict in (Verdict.SKIPPED, Verdict.INVALID) and plain != call:
        return _attempt(runner, subject, plain, name)
    return fault


def _first(runner: Runner, subject: Subject, fault: Fault, name: str) -> Fault | None:
    """The fault at the least size that has it. None if it is there below the limit too.

    On a GPU each attempt takes seconds, so only one smaller size is tried.
    """
    passing, on_gpu = 0, runner.build.device is Device.CUDA
    if on_gpu:
        passing = _size_for(subject.operation, fault.call, name, _LIMIT - _LIMIT // 64)
        is_smaller = passing < fault.call.sizes[name]
        if is_smaller and fails(subject.judged(runner, fault.call.resized(name, passing))):
            return None
    with contextlib.suppress(Cancelled):
        forward = fault.call.without_gradients()
        if not on_gpu and _overflows(plainer := Fault(forward, subject.judged(runner, forward))):
            fault = plainer
        while not on_gpu and fault.call.sizes[name] - passing > 1:
            call = fault.call.resized(name, (passing + fault.call.sizes[name]) // 2)
            if _overflows(smaller := Fault(call, subject.judged(runner, call))):
                fault = smaller
            else:
                passing = call.sizes[name]
    outcome, size = fault.judgement.outcome, fault.call.sizes[name]
    since = f"from {name} = {size:,}" if size - passing == 1 else f"at {name} = {size:,}"
    others = ", ".join(f"{n} = {value:,}" for n, value in fault.call.sizes.items() if n != name)
    since += f" with {others}" * bool(others)
    message = outcome.message.replace("offset", f"offset {since}", 1)
    detail = outcome.detail.replace(outcome.message, message, 1)
    judgement = replace(fault.judgement, outcome=replace(outcome, message=message, detail=detail))
    return Fault(fault.call, judgement, minimized=True)


def _growing(operation: Operation) -> Iterator[str]:
    """The open sizes, the outermost first. The length of a row is mostly that of a block."""
    names = open_sizes(operation)[::-1]
    shape = operation.tensors[0].shape if operation.tensors else ()
    row = names_in(shape[-1]) if len(shape) > 1 and len(names) > 1 else []
    return (name for name in names if name not in row)


def _width(operation: Operation) -> int:
    """A power of two for the open sizes that do not grow, so that the one that does stays short."""
    others = max(len(open_sizes(operation)) - 1, 1)
    return max(_NARROW, min(_WIDEST, 1 << (_ALL_OTHERS.bit_length() - 1) // others))


def _start(operation: Operation, name: str, width: int) -> Call:
    """With the largest listed sizes, and the narrowest floats."""
    call = plainest(operation, width)
    arguments = list(call.arguments)
    for position, wanted in enumerate(operation.inputs):
        if isinstance(wanted, TensorInput):
            dtypes = dtypes_of(wanted, arguments[:position])
            usual = arguments[position].dtype if wanted.dtypes else dtypes[0]
            narrower = ("bfloat16", "float16") if "float" in usual else ("int32",)
            dtype = next((dtype for dtype in narrower if dtype in dtypes), usual)
            arguments[position] = replace(arguments[position], dtype=dtype)
    sizes = {n: max(operation.sizes.get(n, [width])) for n in operation.size_names} | {name: 1}
    return replace(call, sizes=sizes, arguments=tuple(arguments), huge=True)


def _size_for(operation: Operation, call: Call, name: str, goal: int) -> int:
    """The least size that gives a tensor so many elements, or 0 if none does."""
    sizes = range(1, 2 * goal)
    place = bisect.bisect_left(
        sizes, goal, key=lambda n: elements(operation, {**call.sizes, name: n})
    )
    return sizes[place] if place < len(sizes) else 0
