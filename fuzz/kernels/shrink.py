"""Makes a failing call as plain and as small as it can be."""

from collections.abc import Iterator
from dataclasses import replace

from fuzz.kernels.subject import Fault, Subject, fails
from fuzz.runner import Runner
from generators.kernel_cases.call import VALUES, Argument, Call, elements, shape_of
from generators.kernel_cases.draws import dtypes_of, edges, plainest
from generators.layouts import layouts
from generators.plugins import TensorInput
from oracles.verdict import Outcome, Verdict
from oracles.worker.limits import Cancelled

_SMALLEST = 1, 2, 3
_MOST_EDGES = 6


def shrunk(runner: Runner, subject: Subject, fault: Fault) -> Fault:
    """Sizes come first, since they make every later step quicker. Gives what it has in time."""
    shrinker = _Shrinker(runner, subject, fault)
    try:
        before = None
        while before != shrinker.best.call:
            before = shrinker.best.call
            for name in sorted(before.sizes, key=before.sizes.__getitem__, reverse=True):
                shrinker.lessen(name)
            while any(map(shrinker.takes, _plainer(subject, shrinker.best.call))):
                pass
    except Cancelled:
        return shrinker.best
    return replace(shrinker.best, minimized=True)


def is_alike(one: Outcome, other: Outcome) -> bool:
    """One slip gives wrong values at one size and a stray access at another, but one exception."""
    silent = [o.verdict is Verdict.WRONG or o.kind == "KernelFault" for o in (one, other)]
    return one.kind == other.kind or (all(silent) and "layout" not in (one.kind, other.kind))


class _Shrinker:
    def __init__(self, runner: Runner, subject: Subject, fault: Fault) -> None:
        self.best = fault
        self._runner, self._subject, self._tried = runner, subject, [fault.call]

    def takes(self, call: Call) -> bool:
        """Move to this call if it fails too."""
        if call in self._tried or not _is_possible(self._subject, call):
            return False
        self._tried.append(call)
        judgement = self._subject.judged(self._runner, call)
        if failed := fails(judgement) and is_alike(judgement.outcome, self.best.judgement.outcome):
            self.best = Fault(call, judgement)
        return failed

    def lessen(self, name: str) -> None:
        """Try the smallest sizes and those just past a block, and then halve what lies between."""
        size, listed = self.best.call.sizes[name], self._subject.operation.sizes.get(name)
        blocks = frozenset(self.best.judgement.outcome.blocks)
        past = [edge for edge in edges(blocks, size) if edge - 1 in blocks][:_MOST_EDGES]
        passing = 0
        for smaller in sorted(n for n in listed or {*_SMALLEST, *past} if n < size):
            if self.takes(self.best.call.resized(name, smaller)):
                break
            passing = smaller
        if not listed and self.best.call.sizes[name] > 1:  # a fault may need rare values
            single = self.best.call.resized(name, 1)
            any(self.takes(replace(single, values=values)) for values in VALUES)
        is_first = True
        while not listed and (size := self.best.call.sizes[name]) - passing > 1:
            middle = size - 1 if is_first and size - 1 in blocks else (passing + size) // 2
            passing = passing if self.takes(self.best.call.resized(name, middle)) else middle
            is_first = False


def _is_possible(subject: Subject, call: Call) -> bool:
    pairs = zip(subject.operation.inputs, call.arguments, strict=True)
    return bool(elements(subject.operation, call.sizes)) and all(
        given.layout in layouts(shape_of(wanted, call.sizes))
        for wanted, given in pairs
        if isinstance(wanted, TensorInput) and given.layout
    )


def _plainer(subject: Subject, call: Call) -> Iterator[Call]:
    """The call with one choice taken back."""
    usual = plainest(subject.operation, 1)
    yield call.without_gradients()
    yield replace(call, gradient_layout="")
    yield replace(call, config=0)
    yield replace(call, values="normal")
    pairs = zip(call.arguments, usual.arguments, strict=True)
    yield replace(call, arguments=tuple(_retyped(given, first.dtype) for given, first in pairs))
    for position, (given, first) in enumerate(zip(call.arguments, usual.arguments, strict=True)):
        plainer = [replace(given, layout=""), replace(given, requires_grad=False)]
        plainer.append(replace(given, value=first.value))
        if position and isinstance(wanted := subject.operation.inputs[position], TensorInput):
            plainer.append(_retyped(given, dtypes_of(wanted, list(call.arguments))[0]))
        for argument in plainer:
            before, after = call.arguments[:position], call.arguments[position + 1 :]
            yield replace(call, arguments=(*before, argument, *after))


def _retyped(given: Argument, dtype: str) -> Argument:
    return replace(given, dtype=dtype, requires_grad=given.requires_grad and "float" in dtype)
