"""Varies a recorded call, so that for each operator every pair of choices comes up.

A row has one choice for each aspect of a call: its dtype, its layouts, its sizes, each argument.
Of a few rows that are drawn, the one with the most pairs that the operator has not had is taken.
"""

import collections
import functools
import itertools
import math
import random
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch

from oracles.screens.calls import MOST_ELEMENTS, Call, Operand, declared, leaves

Row = dict[str, Any]

_DTYPES = "float32 float64 float16 bfloat16 int64 int32 int16 int8 uint8 bool".split()
_LAYOUTS = {
    "reversed": ".transpose(0, -1).contiguous().transpose(0, -1)",
    "channels last": ".movedim(1, -1).contiguous().movedim(-1, 1)",
    "gaps": ".repeat_interleave(2, -1)[..., 1::2]",
    "cropped": ".tile(2).chunk(2, -1)[-1]",
    "expanded": "[:1].expand(SHAPE)",
}
_LENGTHS = {
    "one": (1,),
    "short": (2, 3, 5, 8, 9),
    "long": (67, 131, 256, 300),
    "longest": (1031, 1024, 8209, 16384),
}
"""The long ones are past the lengths at which reductions are looped or split, evenly or not."""
_SECOND = {"0-d": ".flatten()[0]", "row": "[:1]"}
_LOW_THRESHOLDS = {"unroll_reductions_threshold": 1, "max_pointwise_cat_inputs": 0}
_FIXED_FLAGS = re.compile("sparse|train|sorted|unique|half_to|implicit|pin_|blocking|check|is_")
"""Flags whose other value needs other operands, or leaves the result open."""
_UNCHECKED = re.compile(
    r"backward|unsafe|unpool|searchsorted|bucketize|_strided|upsample\w+\.default"
)
"""Eager mode trusts that their arguments fit each other."""
_NO_DATA = "ind", "target", "offsets", "mask", "condition", "repeats"
_CANDIDATES, _MOST_LEARNT, _MOST_REFUSALS = 5, 12, 3


class Variants:
    """What one operator has been tried with so far."""

    def __init__(self) -> None:
        self.tried = self.tried_symbolic = 0
        self._pairs: set[tuple[Any, Any]] = set()
        self._learnt: dict[str, dict[str, Any]] = collections.defaultdict(dict)
        """The values that programs have given each argument, by their text."""
        self._refused: collections.Counter[tuple[str, Any]] = collections.Counter()
        """Since eager mode last took the choice."""

    def row_of(self, call: Call) -> Row:
        """The row that leaves the call as it is. Its arguments become choices for other calls."""
        first = next((operand.values for operand in _data(call)), torch.empty(()))
        row: Row = {"dtype": _name(first.dtype), "rank": first.dim()}
        row["others"] = tuple((o.values.dtype, o.values.dim()) for o in call.operands[1:3])
        for argument in _numbers(call.op):
            value = call.given.get(argument.name, argument.default_value)
            text = row[f"={argument.name}"] = repr(value)
            is_size = _is_internal(call) and "int" in str(argument.type) and argument.name != "dim"
            if is_size or _FIXED_FLAGS.search(argument.name):
                continue
            learnt = self._learnt[argument.name]
            if isinstance(value, bool):
                learnt.update({"True": True, "False": False})
            learnt[text] = value
            if len(learnt) > _MOST_LEARNT:
                del learnt[next(iter(learnt))]
        return row

    def gain(self, row: Row) -> int:
        return len(set(itertools.combinations(row.items(), 2)) - self._pairs)

    def note(self, row: Row, plain: Row, *, is_valid: bool) -> None:
        """`plain` is the row of the call that was varied."""
        self.tried += 1
        if is_valid:
            self._pairs.update(itertools.combinations(row.items(), 2))
        changed = [choice for choice in row.items() if choice[1] != plain.get(choice[0])]
        for choice in changed:
            self._refused[choice] = 0 if is_valid else self._refused[choice] + 1

    def draw(
        self,
        call: Call,
        plain: Row,
        chance: random.Random,
        *,
        keeps_data: bool,
        words: Collection[str],
    ) -> Row:
        """The arguments that these `words` name change more often than the others."""
        trusts = call.op.namespace == "prims" or bool(_UNCHECKED.search(str(call.op)))
        choices = self._choices(call, keeps_data or trusts)
        rows = []
        for _ in range(_CANDIDATES):
            row = dict.fromkeys(choices) | plain
            for aspect, (share, options) in choices.items():
                named = aspect[0] == "=" and set(aspect[1:].split("_")) & set(words)
                if chance.random() < (0.7 if named else share):
                    option = chance.choice(options)
                    if self._refused[aspect, option] < _MOST_REFUSALS or chance.random() < 0.03:
                        row[aspect] = option
            rows.append(row)
        return max(rows, key=self.gain)

    def _choices(self, call: Call, keeps_data: bool) -> dict[str, tuple[float, Sequence[Any]]]:
        """For each aspect that can change, how often it does, and to what."""
        count, is_pointwise = len(call.operands), torch.Tag.pointwise in call.op.tags
        choices: dict[str, tuple[float, Sequence[Any]]] = {}
        if count:
            choices["layout"] = 0.35, [*_LAYOUTS]
        if count and call.operands[0].values.dim() and not call.op._schema.is_mutable:
            choices["computed"] = 0.25, [True]
        if count > 1:
            choices["other layouts"] = 0.2, [name for name in _LAYOUTS if name != "expanded"]
        if not is_pointwise:
            choices["low thresholds"] = 0.3, [True]
        if keeps_data:
            return choices
        if count:
            takes_floats = any(isinstance(value, float) for value in call.given.values())
            choices |= {
                "dtype": (0.5, _DTYPES[: 4 if takes_floats else None]),
                "negative": (0.2, [True]),
            }
        if count and not is_pointwise and takes_other_sizes(call):
            choices["length"] = 0.25, [*_LENGTHS]
        if is_pointwise and count > 1:
            choices |= {"last dtype": (0.6, _DTYPES), "last shape": (0.5, [*_SECOND, "0-d"])}
        return choices | {f"={name}": (0.25, [*texts]) for name, texts in self._learnt.items()}

    def varied(self, call: Call, row: Row, lengths: Mapping[int, int]) -> Call:
        """The call with the choices of a row, and with each of these sizes changed to another."""
        given = dict(call.given)
        for argument in _numbers(call.op):
            text = row[f"={argument.name}"]
            if text != repr(given.get(argument.name, argument.default_value)):
                given[argument.name] = self._learnt[argument.name][text]
        data = _data(call)
        operands = [Operand(o.values, _steps(o, call, data, row, lengths)) for o in call.operands]
        return replace(
            replace(call, given=given).with_operands(operands),
            computed=bool(row.get("computed")),
            symbolic=bool(row.get("symbolic")),
            options=_LOW_THRESHOLDS if row.get("low thresholds") else {},
        )


def _is_internal(call: Call) -> bool:
    """Such an operator does not check its sizes, since its caller has."""
    return call.name.startswith(("_", "native_", "mkldnn_"))


def takes_other_sizes(call: Call) -> bool:
    """Whether eager mode either works or raises if the operands' sizes change."""
    is_alone = len(call.operands) == 1 and "norm" not in call.name
    return not _UNCHECKED.search(str(call.op)) and (is_alone or not _is_internal(call))


def _data(call: Call) -> list[Operand]:
    """The operands that are no indices or masks."""
    named = ((name, part) for name, value in call.given.items() for part in leaves(value))
    return [
        part
        for name, part in named
        if isinstance(part, Operand)
        and (part.values.is_floating_point() or not name.startswith(_NO_DATA))
    ]


def _steps(
    operand: Operand, call: Call, data: list[Operand], row: Row, lengths: Mapping[int, int]
) -> str:
    """The source that makes a row's choices for one operand."""
    old, is_last = operand.values.dtype, len(data) > 1 and operand is data[-1]
    steps, shape = resizing(operand.values.shape, lengths)
    if math.prod(shape) > MOST_ELEMENTS:
        raise OverflowError
    if row.get("negative") and operand in data[:1] and old.is_signed:
        steps += ".abs().neg().sub(1)"
    if operand in data:
        usual = row["dtype"] if old is data[0].values.dtype else _name(old)
        steps += _conversion(old, (is_last and row.get("last dtype")) or usual)
    layout = row.get("layout" if operand is call.operands[0] else "other layouts")
    if is_last and shape and row.get("last shape"):
        return steps + _SECOND[row["last shape"]]
    if layout and len(shape) > (layout == "channels last"):
        return steps + _LAYOUTS[layout].replace("SHAPE", str(shape))
    return steps


def lengths_of(
    call: Call, row: Row, chance: random.Random, numbers: Sequence[int]
) -> dict[int, int]:
    """One size of the first operand, and the row's length for it, or one beside these numbers."""
    sizes = [size for size in call.operands[0].values.shape if size > 1] if call.operands else []
    if not sizes or not row.get("length"):
        return {}
    near = [number + step for number in numbers for step in (-1, 0, 1) if number > 2]
    options = near if near and chance.random() < 0.5 else _LENGTHS[row["length"]]
    old, new = chance.choice(sizes), chance.choice(options)
    return ({} if new < 1000 else dict.fromkeys(sizes, 2)) | {old: new}


def resizing(shape: Sequence[int], lengths: Mapping[int, int]) -> tuple[str, list[int]]:
    """Source that crops or repeats a tensor where it has one of these sizes, and its new shape."""
    changed = [(dim, size) for dim, size in enumerate(shape) if lengths.get(size, size) != size]
    steps = (
        f".index_select({dim}, torch.arange({lengths[size]}, device=device) % {size})"
        for dim, size in sorted(changed, key=lambda pair: lengths[pair[1]] / pair[1])
    )
    return "".join(steps), [lengths.get(size, size) for size in shape]


def _conversion(old: torch.dtype, new: str) -> str:
    if _name(old) == new:
        return ""
    if new == "bool":
        return ".gt(0)"
    scaled = ".mul(2).clamp(-100, 100)" * (old.is_floating_point and "float" not in new)
    return f"{scaled}{'.abs()' * (new == 'uint8' and old.is_signed)}.to(torch.{new})"


def _name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


@functools.cache
def _numbers(op: Any) -> list[Any]:
    """The arguments that are no tensors, and have a say in the result's values."""
    others = "Tensor|Device|Layout|MemoryFormat|ScalarType|Generator"
    return [a for a in declared(op) if not re.search(others, str(a.real_type))]
