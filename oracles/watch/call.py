"""The verdict on one call of a compiled graph, forward or backward.

Most calls take an eager run and one of higher precision: the compiled result is right if it is
about as near to that as eager's is. Only a result that is not pays for the runs of
`oracles.judge.rounding`, which show how far correct ones can stray.
"""

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.autograd.graph import get_gradient_edge
from torch.utils._pytree import tree_leaves

from oracles.difference import MEMORY_FORMAT, Difference
from oracles.judge import compare
from oracles.judge.facts import Facts, Flattener, Parts
from oracles.judge.regions import EagerMode, RegionMode
from oracles.judge.rounding import Rounding
from oracles.judge.unspecified import OtherChoices
from oracles.watch import saving
from oracles.watch.errors import Yardstick
from oracles.watch.reference import HALVES, Reference
from oracles.watch.state import Ambient, Inputs, Unjudged
from oracles.worker.resources import free_host_memory

Gradients = dict[int, torch.Tensor | None]
"""By the number of an input, or of a result as `results_of` lists them."""

_BESIDE_EAGER, _BESIDE_ROUNDED = (1.25, 3.0), (1.0, 1.5)
"""Arguments of `Yardstick.excess`. A rounded run errs at least twice as much as an eager one."""
_GROSS = 16
_RUNS = {1 << 22: (8, 24), 1 << 30: (4, 12), math.inf: (2, 4)}
"""For a graph of up to so many bytes: the rounded runs before a gross error counts, and any."""
_MOST_DIFFERENCES = 20


@dataclass
class Found:
    """What a comparison came to."""

    differences: list[Difference] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    """The results that rounding or a choice of torch's could turn into anything."""
    is_doubtful: bool = False
    """Whether a large result errs clearly more than eager's, though no more than rounding could."""
    eager_errors: dict[str, float] = field(default_factory=dict)
    """Eager mode's own mean error in each large result, for a graph in half precision."""
    formats: list[str] = field(default_factory=list)
    """The results that have lost their memory format. That is said, and fails nothing."""


class Call:
    """One call's inputs and modes, from which the reference can run as often as need be."""

    def __init__(self, reference: Reference, given: Sequence[Any]) -> None:
        on_host = all(device.type == "cpu" for device in reference.devices)
        if on_host and 4 * reference.size > free_host_memory():  # Linux would kill the job
            raise Unjudged("there is no memory to run it in eager mode")
        self.reference, self.ambient = reference, Ambient(reference.devices)
        self.may_communicate = True
        """Cleared once an eager run has shown otherwise: nothing compiles under the guard."""
        self.has_right_singles = False
        """Set once each kind of call in the graph has been compiled alone, and none was wrong."""
        needs_gradient = any(torch.is_tensor(value) and value.requires_grad for value in given)
        self.inputs = Inputs(given, reference.written, needs_gradient and torch.is_grad_enabled())

    def forward(self, outputs: Any, inputs: Sequence[Any]) -> Found:
        """Judge what the compiled graph gave, and its inputs as it left them."""
        if changed := self.inputs.changed():
            return self._unforeseen_writes(changed, inputs)
        return self._judged(self.facts(outputs, inputs), self.eager_forward, self._before)

    def tells_apart(self, function: Callable[..., Any]) -> bool:
        """Whether the forward pass would be wrong, had this function been the compiled one."""
        actual = self.eager_forward(function)
        return bool(self._judged(actual, self.eager_forward, self._before).differences)

    def _unforeseen_writes(self, changed: list[int], inputs: Sequence[Any]) -> Found:
        """They are wrong if eager mode leaves those inputs alone. Later calls will copy them."""
        self.reference.written.update(changed)
        again = Call(self.reference, inputs)
        before, after = again._before(), again.eager_forward(self.reference.function)
        keys = [(f"input {self.reference.names[number]}", "values") for number in changed]
        if not (kept := [key for key in keys if before[key].equal(after[key])]):
            raise Unjudged("a call that wrote to a weight of which there was no copy")
        return Found([Difference(*key, "unchanged", "written") for key in kept])

    def backward(self, incoming: Gradients, outgoing: Gradients) -> Found:
        """Judge the gradients that the compiled graph gave for those that reached it."""
        if self.inputs.writes_aliases:
            raise Unjudged("its backward pass, since it writes to inputs that share memory")
        if self.inputs.changed():
            raise Unjudged("its backward pass, since a weight had changed by then")

        def run(function: Callable[..., Any], wide: torch.dtype | None = None) -> Facts:
            gradients = self.differentiated(function, incoming, wide)
            return self._gradient_facts({number: gradients[number] for number in outgoing})

        return self._judged(self._gradient_facts(outgoing), run, dict)

    def facts(self, outputs: Any, inputs: Sequence[Any]) -> Facts:
        flattener = _OnDevice({})
        for number, (name, value) in enumerate(zip(self.reference.names, inputs, strict=True)):
            flattener.add(value, path := f"input {name}")
            if self.inputs.is_shared(number):
                flattener.facts.pop((path, "values"))
        flattener.add(tree_leaves(outputs), "output")
        return flattener.facts

    def eager_forward(self, function: Callable[..., Any], wide: torch.dtype | None = None) -> Facts:
        """What a function of the inputs gives."""

        def run() -> Facts:
            with self.started(wide) as (inputs, _):
                return self.facts(function(*inputs), inputs)

        return saving.run(run, saving.nothing())

    def differentiated(
        self, function: Callable[..., Any], incoming: Gradients, wide: torch.dtype | None = None
    ) -> Gradients:
        """The gradients of its inputs, for these of its results."""

        def run() -> Sequence[Any]:
            with self.started(wide) as (inputs, leaves):
                results = results_of(function(*inputs), inputs)
                pairs = [(results[n], g) for n, g in incoming.items() if g is not None]
                given = [g.to(end.dtype, copy=True) for end, g in pairs if end.requires_grad]
                ends = [get_gradient_edge(end) for end, _ in pairs if end.requires_grad]
                del results, inputs, pairs
                _autocast_off()
                return torch.autograd.grad(ends, leaves, given, allow_unused=True) if ends else ()

        found, trained = saving.run(run, saving.sparingly(self.inputs.size)), self.inputs.trained
        return dict.fromkeys(trained) | dict(zip(trained, found, strict=False))

    @contextlib.contextmanager
    def started(self, wide: torch.dtype | None = None) -> Iterator[tuple[list[Any], list[Any]]]:
        """Fresh inputs and their leaves, in the state in which the call began."""
        guard = _no_collectives if self.may_communicate else contextlib.nullcontext
        with self.ambient.again(), guard():
            if wide:
                _autocast_off()
            yield self.inputs.fresh(wide)

    def _before(self) -> Facts:
        """The inputs that may be written, as they were."""
        flattener, inputs = _OnDevice({}), self.inputs.fresh()[0] if self.reference.written else []
        for number in self.reference.written:
            flattener.add(inputs[number], f"input {self.reference.names[number]}")
        return flattener.facts

    def _gradient_facts(self, gradients: Gradients) -> Facts:
        flattener = _OnDevice({})
        for number, gradient in gradients.items():
            flattener.add(gradient, f"gradient of {self.reference.names[number]}")
        return {key: fact for key, fact in flattener.facts.items() if key[1] not in _OF_LAYOUT}

    def _judged(
        self, actual: Facts, run: Callable[..., Facts], before: Callable[[], Facts]
    ) -> Found:
        reference = self.reference
        eager = run(reference.function)
        structural = compare.differences(
            _described(eager), _described(actual) | _zeros(actual), False, False, {}
        )
        unequal = {
            key: values
            for key, values in eager.items()
            if key[1] == "values"
            and _fits(other := actual.get(key), values)
            and not values.equal(other)
        }
        del eager
        found = _Weighing(reference, actual, run, before()).of(unequal) if unequal else Found()
        found.formats = [d.path for d in structural if d.kind == MEMORY_FORMAT]
        found.differences += [d for d in structural if d.kind != MEMORY_FORMAT]
        del found.differences[_MOST_DIFFERENCES:]
        return found


class _Weighing:
    """Decides which of the results that are not equal to eager's are wrong."""

    def __init__(
        self, reference: Reference, actual: Facts, run: Callable[..., Facts], before: Facts
    ) -> None:
        self._reference, self._actual, self._run, self._before = reference, actual, run, before
        self._yardsticks: dict[Any, Yardstick] = {}

    def of(self, eager: Facts) -> Found:
        reference = self._reference
        if reference.coarsest not in HALVES:  # most float32 results are within the tolerance
            self._yardsticks = {key: self._yardstick(key, eager[key], None) for key in eager}
            eager = {key: eager[key] for key in self._beyond(_BESIDE_EAGER)}
        truth = self._in_higher_precision() if eager else {}
        self._yardsticks = {key: self._yardstick(key, eager[key], truth.get(key)) for key in eager}
        del truth
        telling = {key: y for key, y in self._yardsticks.items() if y.is_telling}
        telling = telling if reference.coarsest in HALVES else {}
        errors = {key[0]: telling[key].mean_error for key in telling}
        if not self._beyond(_BESIDE_EAGER):
            return Found(eager_errors=errors)
        suspects = self._yardsticks
        telling = {key: telling[key] for key in suspects if key in telling}
        for number in range(OtherChoices.RUNS):
            facts = self._under(choices := OtherChoices(number))
            if not choices.chose:
                break
            for key, values in facts.items():
                suspects[key].leave_open(values)
        self._round()
        excess = self._beyond(_BESIDE_ROUNDED)
        wrong = sorted(excess, key=lambda key: (key[0].startswith("input"), -excess[key]))
        loose = [k for k, y in suspects.items() if y.has_open_elements or y.mean_error > 0.5]
        found = [suspects[k].difference(k[0], self._actual[k]) for k in wrong[:_MOST_DIFFERENCES]]
        left_out = [key[0] for key in loose if not suspects[key].is_noise]
        return Found(found, left_out, not wrong and bool(telling.keys() - loose), errors)

    def _yardstick(self, key: Any, eager: torch.Tensor, truth: torch.Tensor | None) -> Yardstick:
        """A wider run that is far from eager's computes something else, and cannot arbitrate."""
        coarsest, before = self._reference.coarsest, self._before.get(key)
        before = before if _fits(before, eager) else None
        if truth is not None and truth.shape == eager.shape:
            yardstick = Yardstick(eager, truth, before, coarsest)
            is_coarse = (
                coarsest in HALVES or before is not None or (eager.is_cuda and _may_use_tf32())
            )
            if yardstick.is_noise or yardstick.mean_error < (0.5 if is_coarse else 1e-3):
                return yardstick
        return Yardstick(eager, None, before, coarsest)

    def _beyond(self, limit: tuple[float, float]) -> dict[Any, float]:
        """Keep only the results that exceed their limit, and give by how much."""
        excess = {
            key: yardstick.excess(yardstick.error_of(self._actual[key]), *limit)
            for key, yardstick in self._yardsticks.items()
        }
        self._yardsticks = {key: y for key, y in self._yardsticks.items() if excess[key] > 1}
        return {key: excess[key] for key in self._yardsticks}

    def _in_higher_precision(self) -> Facts:
        try:
            function = self._reference.wide()
            return self._run(function, self._reference.wide_type) if function else {}
        except Exception:  # such as an operator with no such form, or too little memory
            return {}

    def _round(self) -> None:
        """A rounding that flips a `relu` is rare and has a large effect, so it takes many runs."""
        few, most = next(runs for size, runs in _RUNS.items() if self._reference.size <= size)
        for number in range(most):
            facts = self._under(rounding := Rounding(number, rounds_parts=False))
            for key, values in facts.items():
                self._yardsticks[key].correct |= self._yardsticks[key].error_of(values)
            excess = self._beyond(_BESIDE_ROUNDED).values()
            if not (excess and rounding.moved) or (number + 1 >= few and max(excess) > _GROSS):
                return

    def _under(self, mode: RegionMode) -> Facts:
        """The suspect results of a run under this mode."""
        with mode:
            facts = self._run(mode.compile(self._reference.function))
        keys = self._yardsticks
        return {key: facts[key] for key in keys if _fits(facts.get(key), self._actual[key])}


def results_of(outputs: Any, inputs: Sequence[Any]) -> list[Any]:
    """All that a gradient can come back through: a written input has a new history too."""
    return [*tree_leaves(outputs), *inputs]


_OF_LAYOUT = "aliasing", "strides", "requires_grad"


class _OnDevice(Flattener):
    """Leaves the elements where they are, and the gradients out."""

    def add(self, value: Any, path: str) -> None:
        super().add(value, path)
        if type(value) is torch.nn.Parameter:
            self.facts[path, "type"] = "Tensor"

    def elements(self, dense: torch.Tensor) -> torch.Tensor:
        return dense

    def _describe_tensor(self, tensor: torch.Tensor, path: str) -> Parts:
        return [part for part in super()._describe_tensor(tensor, path) if part[0] != ".grad"]


def _described(facts: Facts) -> Facts:
    """All but the elements."""
    return {key: fact for key, fact in facts.items() if key[1] != "values"}


def _zeros(facts: Facts) -> Facts:
    """The gradients, which tell whether one in place of None is zero."""
    return {key: fact for key, fact in facts.items() if key[0].startswith("gradient")}


def _fits(other: Any, values: torch.Tensor) -> bool:
    forms = ((t.shape, t.dtype, t.device) for t in (other, values))
    return torch.is_tensor(other) and len(set(forms)) == 1 and values.numel() > 0


def _may_use_tf32() -> bool:
    flags = torch.backends.cuda.matmul, torch.backends.cudnn.conv
    return any(flag.fp32_precision == "tf32" for flag in flags)


def _autocast_off() -> None:
    for kind in ("cpu", "cuda"):
        torch.set_autocast_enabled(kind, False)


class _NoCollectives(EagerMode):
    """A subclass such as `DTensor` may communicate, though the graph shows no collective."""

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if any(kind.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__ for kind in types):
            return NotImplemented
        if "c10d" in op.namespace or op.namespace in ("_dtensor", "symm_mem"):
            raise Unjudged("it has a collective, which no rank may run alone")
        return op(*args, **kwargs or {})


def _no_collectives() -> contextlib.AbstractContextManager[Any]:
    has_ranks = torch.distributed.is_available() and torch.distributed.is_initialized()
    return _NoCollectives() if has_ranks else contextlib.nullcontext()
