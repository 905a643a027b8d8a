"""The operator screen: each recorded call, and variants of it, against eager mode."""

import collections
import contextlib
import functools
import random
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch._inductor import lowering

from oracles.aim import Aim
from oracles.screening import Screening
from oracles.screens import guards, small_cases
from oracles.screens.calls import Call, Operand, Recorder, declared
from oracles.screens.lowered import is_own_limit
from oracles.screens.stages import Stages, same
from oracles.screens.variants import Row, Variants, lengths_of, resizing, takes_other_sizes
from oracles.sides.hazards import new_hazards

_COSTS = {"decomposition": 1, "lowering": 4, "fake": 3, "symbolic": 60}
"""In about half a millisecond each. Counting these, not time, makes a screening repeatable."""
_MOST_RESULTS = 12
_MOST_POINTED = 3
"""An operator that has differed so often is left alone, and after once, in that dtype."""


@dataclass
class Memory:
    """What a worker keeps from one screening to the next."""

    variants: dict[Any, Variants] = field(default_factory=lambda: collections.defaultdict(Variants))
    pointed: dict[Any, set[str]] = field(default_factory=lambda: collections.defaultdict(set))
    """The dtypes in which each operator has differed."""
    nearness: dict[Any, int] = field(default_factory=dict)
    """How many times its usual share an operator gets, once it has run lines in or near the aim."""
    has_backward: dict[Any, bool] = field(default_factory=dict)
    """Whether an operator's backward pass had any call of its own."""


@dataclass(frozen=True)
class _Task:
    call: Call
    made_by: Call | None = None
    """The call whose decomposition or backward pass it is from. Its operands suit each other."""
    is_variant: bool = False


@dataclass(frozen=True)
class _Difference:
    is_fake: bool = False
    lengths: Mapping[int, int] | None = None
    """The sizes of a second call, if only that differs."""


class OperatorScreen:
    """Screens the calls of one case."""

    def __init__(
        self, memory: Memory, order: Screening, aim: Aim, take_lines: Callable[[], Iterable[str]]
    ) -> None:
        """`take_lines` gives the watched lines that have run since it was last called."""
        self._memory, self._chance = memory, random.Random(order.key)
        self._stages = Stages(checks_strides=not order.is_for_a_gpu)
        self._aim, self._take_lines = aim, take_lines
        self._points, self._enclosing = set(aim.points), set(aim.enclosing)
        self._has_fake_aim = any(re.search("_meta_reg|_subclasses|_prims", f) for f in aim.files)
        self._tasks: dict[Any, list[_Task]] = collections.defaultdict(list)
        self._shares: dict[Any, int] = {}
        self._spent = 0
        self._seen: set[object] = set()
        self.compared = 0
        self.cases: dict[Any, tuple[str, bool]] = {}
        """For each operator that differed, a case, and whether it takes Dynamo to show that."""
        self.aimed: dict[str, tuple[int, ...]] = {}
        """The watched lines that ran in a comparison, each with the line of the case behind it."""
        self.operators: set[str] = set()

    def screen(self, calls: Iterable[Call], budget: int) -> None:
        """Breadth finds more than depth, so the operator that has had least always goes next."""
        self._offer(twin for call in calls for twin in _as_compiled(call))
        while self._tasks and self._spent < budget:
            op = min(self._tasks, key=self._had)
            task = self._tasks[op].pop(self._chance.randrange(len(self._tasks[op])))
            if len(self._memory.pointed[op]) < _MOST_POINTED:
                self._do(task)
            if not self._tasks[op] or op in self.cases:
                del self._tasks[op]
            self._spent += 1

    def _offer(self, calls: Iterable[Call], made_by: Call | None = None) -> None:
        for call in calls:
            call = replace(call, line=made_by.line) if made_by else call
            self._tasks[call.op].append(_Task(call, made_by))

    def _had(self, op: Any) -> float:
        """How many calls, for its share."""
        if op not in self._shares:
            self._shares[op] = self._share(op)
        tried, nearness = self._memory.variants[op].tried, self._memory.nearness.get(op, 1)
        return (tried + 1) / (self._shares[op] * nearness)

    def _share(self, op: Any) -> int:
        """Each argument is likely to bring code of its own. An external operator has none."""
        has_own_code = not _is_pointwise(op) or op in self._stages.decompositions
        share = 1 if self._stages.is_called_as_it_is(op) else (1 + has_own_code) * len(declared(op))
        return min(max(share, 1), 12) * (10 if str(op.overloadpacket) in self._aim.operators else 1)

    def _do(self, task: _Task) -> None:
        call, variants = task.call, self._memory.variants[task.call.op]
        row = plain = variants.row_of(call)
        if task.is_variant:
            words, keeps_data = self._aim.words, bool(task.made_by)
            row = variants.draw(call, plain, self._chance, keeps_data=keeps_data, words=words)
        key = call.key, *row.values()
        if key in self._seen or row["dtype"] in self._memory.pointed[call.op]:
            self._tasks[call.op] += [task] * (task.is_variant and self._chance.random() < 0.8)
            return
        self._seen.add(key)
        is_news, reached = variants.gain(row) > 0, self._try(task, row, plain)
        nearness = 50 if reached & self._points else 5 if reached & self._enclosing else 1
        if nearness > 1:
            self._memory.nearness[call.op] = max(nearness, self._memory.nearness.get(call.op, 1))
        if is_news or not task.is_variant or reached & self._points:
            self._tasks[call.op].append(replace(task, is_variant=True))

    def _try(self, task: _Task, row: Row, plain: Row) -> set[str]:
        """Compare one row. Gives the watched lines that this ran."""
        recorded, variants = task.call, self._memory.variants[task.call.op]
        lengths = lengths_of(recorded, row, self._chance, self._aim.numbers)
        try:
            call = variants.varied(recorded, row, lengths)
            expected = _eager(call, call.tensors())
        except Exception:
            expected = []
        variants.note(row, plain, is_valid=0 < len(expected) <= _MOST_RESULTS)
        if not 0 < len(expected) <= _MOST_RESULTS:
            return set()
        row, before = row | self._costly_checks(call, variants), self.compared
        self._take_lines()
        difference = self._difference(recorded, row, lengths, expected)
        reached = set(self._take_lines() if self.compared > before else ())
        self.operators.update([str(call.op.overloadpacket)] * (self.compared > before))
        self.aimed = dict.fromkeys(reached, (call.line,) if call.line else ()) | self.aimed
        if difference:
            self._memory.pointed[call.op].add(row["dtype"])
            if task.made_by and call.op.namespace == "prims" and call.name.startswith("_"):
                outer = replace(task.made_by, options=call.options)  # eager mode never calls those
                self.cases[outer.op] = small_cases.source(outer), False
            else:
                self._point_at(recorded, row, plain, lengths)
        elif task.is_variant and not task.made_by:
            self._queue_backward(call)
        return reached

    def _costly_checks(self, call: Call, variants: Variants) -> Row:
        """Which of them the call gets. An operator has each early on, and then now and again."""
        is_external = self._stages.is_called_as_it_is(call.op)
        is_aimed = self._memory.nearness.get(call.op, 1) > 1
        first, step = (24, 60) if call.op in self._stages.decompositions else (4, 24)
        first, step = (2, 8) if is_aimed else (first, step)
        is_due = variants.tried >= first + step * variants.tried_symbolic
        suits = bool(call.operands) and not is_external and (is_aimed or not _is_pointwise(call.op))
        symbolic = is_due and suits and min(call.operands[0].tensor().shape, default=0) > 1
        variants.tried_symbolic += symbolic
        fake = is_external or is_aimed or self._has_fake_aim or variants.tried % 16 == 2
        return {"fake": fake, "symbolic": symbolic}

    def _difference(
        self, recorded: Call, row: Row, lengths: Mapping[int, int], expected: list[Any]
    ) -> _Difference | None:
        """An error of the compiler's is a difference, and one of the screen's own is none."""
        before = self.compared
        try:
            return self._compare(recorded, row, lengths, expected)
        except Exception as error:
            self.compared = before + (not is_own_limit(error))
            return None if is_own_limit(error) else _Difference()

    def _compare(
        self, recorded: Call, row: Row, lengths: Mapping[int, int], expected: list[Any]
    ) -> _Difference | None:
        stages, vary = self._stages, self._memory.variants[recorded.op].varied
        call = vary(recorded, row, lengths)
        tensors, is_external = call.tensors(), stages.is_called_as_it_is(call.op)
        has_no_mask = call.name == "index" and all(t.element_size() > 1 for t in tensors[1:])
        if torch.Tag.dynamic_output_shape in call.op.tags and not has_no_mask:
            return None
        self.compared += 1
        if row.get("fake"):
            self._spent += _COSTS["fake"]
            own = call.apply(call.op, real := call.tensors())
            if not stages.fake_agrees(call, real, own):
                return _Difference(is_fake=True)
        if is_external:
            return None
        with Recorder(_has_own_code) as inner:
            results = stages.decomposed(call, tensors)
        self._spent += _COSTS["lowering" if results is None else "decomposition"]
        self._spent += _COSTS["symbolic"] * call.symbolic
        if results is not None:
            self._offer(inner.calls, made_by=call)
            if not same(expected, [*results, *tensors][: len(expected)]):
                return _Difference()
            if not call.symbolic:
                return None
            eager = functools.partial(call.apply, call.op)
            trace = guards.traced(eager, call.tensors(), stages.decompositions)
        else:
            lowered = stages.lowered(call, tensors, expected)
            if not same(expected, [*lowered(tensors), *tensors][: len(expected)]):
                return _Difference()
            trace = guards.Trace(lowered, lowered.fakes)
        if not (call.symbolic and takes_other_sizes(call)):
            return None

        def later(changed: guards.Lengths) -> dict[int, int]:
            sizes = {size for operand in recorded.operands for size in operand.values.shape}
            return {size: changed.get(now := lengths.get(size, size), now) for size in sizes}

        sweep = guards.Sweep(
            functools.partial(call.apply, call.op),
            lambda changed: vary(recorded, row, later(changed)).tensors(),
        )
        changed = sweep.first_difference(trace, self._chance, most=4)
        self.compared += sweep.compared
        return None if changed is None else _Difference(lengths=later(changed))

    def _point_at(self, recorded: Call, row: Row, plain: Row, lengths: Mapping[int, int]) -> None:
        """Keep a case, without the choices and the sizes that the difference does not need."""
        vary, counted = self._memory.variants[recorded.op].varied, self.compared

        def differs(call: Call, row: Row, lengths: Mapping[int, int]) -> _Difference | None:
            with contextlib.suppress(Exception):
                varied = vary(call, row, lengths)
                return self._difference(call, row, lengths, _eager(varied, varied.tensors()))
            return None

        for aspect in [aspect for aspect in row if row[aspect] != plain.get(aspect)]:
            simpler = row | {aspect: plain.get(aspect)}
            if differs(recorded, simpler, kept := lengths if aspect != "length" else {}):
                row, lengths = simpler, kept
        sizes = {size for operand in recorded.operands for size in operand.values.shape}
        unused = [size for size in (2, 3, 4, 5) if size not in sizes]
        for size in sorted(sizes - set(lengths), reverse=True) * takes_other_sizes(recorded):
            if unused and size > 5:
                smaller = _cropped(recorded, size, unused.pop())
                recorded = smaller if differs(smaller, row, lengths) else recorded
        difference, self.compared = differs(recorded, row, lengths), counted
        if difference:
            call = vary(recorded, row, lengths)
            later = vary(recorded, row, difference.lengths) if difference.lengths else None
            runs = [functools.partial(_eager, c, c.tensors()) for c in (recorded, later or call)]
            if not new_hazards(*runs) and _ignores_layouts(call):
                source = small_cases.source(call, later, shows_metadata=difference.is_fake)
                self.cases[call.op] = source, call.symbolic or difference.is_fake

    def _queue_backward(self, call: Call) -> None:
        known = self._memory.has_backward
        if not known.get(call.op, True) or call.op._schema.is_mutable:
            return
        with contextlib.suppress(Exception), torch.enable_grad():
            tensors = [t.requires_grad_(t.is_floating_point()) for t in call.tensors()[:1]]
            result = call.apply(call.op, [*tensors, *call.tensors()[1:]])[0]
            weights = (torch.arange(result.numel()) * 5 % 13 / 4 - 1.25).view(result.shape)
            with Recorder(_has_own_code) as recorder:
                torch.autograd.grad(result, tensors, weights.to(result.dtype))
            own = [part for part in recorder.calls if "backward" in part.name]
            known[call.op] = bool(own)
            self._offer(own, made_by=call)


def _eager(call: Call, tensors: list[torch.Tensor]) -> list[Any]:
    """The results, and then the operands if it writes to any."""
    return call.apply(call.op, tensors) + tensors * bool(call.op._schema.is_mutable)


def _ignores_layouts(call: Call) -> bool:
    """An internal kernel of eager mode may take for granted that an operand is contiguous."""
    with contextlib.suppress(RuntimeError):  # a view may need its strides
        plain = _eager(call, [tensor.contiguous() for tensor in call.tensors()])
        return same(plain, _eager(call, call.tensors()))
    return False


def _as_compiled(call: Call) -> list[Call]:
    """Functionalization turns a write into the operator without it. Some are turned back."""
    if not (call.op._schema.is_mutable and call.name.endswith("_")):
        return [call]
    packet = getattr(torch.ops.aten, call.name[:-1], None)
    twin = getattr(packet, call.op._overloadname or "default", None)
    comes_back = call.op in lowering.lowerings and not _is_pointwise(call.op)
    is_kept = twin and not twin.has_kernel_for_dispatch_key("CompositeImplicitAutograd")
    return [replace(call, op=twin)] * bool(is_kept) + [call] * comes_back


def _cropped(call: Call, old: int, new: int) -> Call:
    crops = (Operand(o.values, resizing(o.values.shape, {old: new})[0]) for o in call.operands)
    return call.with_operands([Operand(crop.tensor()) for crop in crops])


@functools.cache
def _is_pointwise(op: Any) -> bool:
    return torch.Tag.pointwise in op.tags and "backward" not in op.__name__


def _has_own_code(op: Any) -> bool:
    return not (_is_pointwise(op) or op.is_view or op._schema.is_mutable)
