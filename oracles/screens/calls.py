"""One aten call as data: recorded from an eager run, to be run again.

Uses operators' schemas and tags (torch 2.9 to 2.16).
"""

import functools
import re
import sys
import types
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import torch

from oracles.judge.regions import RegionMode, draws_numbers

MOST_ELEMENTS = 40_000
_LEFT_OUT = re.compile(r"empty|lift_fresh|^detach|^set_|resize|as_strided|_reshape_alias|\.out$")
"""They give unwritten memory, compute nothing, or reach past the elements that are copied."""
_PLAIN = bool, int, float, str, type(None), torch.dtype, torch.device, torch.layout
_SCOPE = {"torch": torch, "device": "cpu"}


@dataclass(frozen=True, eq=False)
class Operand:
    """A tensor argument."""

    values: torch.Tensor
    """Contiguous, and never written to."""
    steps: str = ""
    """Source to append to the values, which gives them another size, dtype or layout."""

    def tensor(self) -> torch.Tensor:
        return eval(_expression(self.steps), _SCOPE, {"t": self.values.clone()})


@functools.lru_cache(maxsize=4096)
def _expression(steps: str) -> types.CodeType:
    return compile(f"t{steps}", "<operand>", "eval")


@dataclass(frozen=True, eq=False)
class Call:
    op: Any
    given: Mapping[str, Any]
    """Its arguments by name, with an `Operand` for each tensor."""
    computed: bool = False
    """Whether the first operand is the result of a pointwise operator, and so not in memory."""
    symbolic: bool = False
    options: Mapping[str, object] = field(default_factory=dict)
    """Settings of Inductor."""
    line: int | None = None
    """The line of the screened case that it comes from."""

    @functools.cached_property
    def operands(self) -> list[Operand]:
        return [leaf for leaf in leaves(list(self.given.values())) if isinstance(leaf, Operand)]

    @property
    def name(self) -> str:
        return str(self.op.overloadpacket.__name__)

    @functools.cached_property
    def key(self) -> object:
        """The same for calls that differ only in the values of their operands."""
        outlines = [(operand.values.dtype, operand.values.shape) for operand in self.operands]
        return self.op, repr(self.arguments(outlines))

    def tensors(self) -> list[torch.Tensor]:
        """New ones each time, so that they may be written to."""
        return [operand.tensor() for operand in self.operands]

    def _given_with(self, operands: Sequence[Any]) -> dict[str, Any]:
        remaining = iter(operands)
        return {name: _filled(value, remaining) for name, value in self.given.items()}

    def with_operands(self, operands: Sequence[Any]) -> "Call":
        return replace(self, given=self._given_with(operands))

    def arguments(self, operands: Sequence[Any]) -> tuple[list[Any], dict[str, Any]]:
        """The positional arguments and the keywords, with these in place of the operands."""
        given = self._given_with(operands)
        positional = [a for a in declared(self.op) if not a.kwarg_only]
        while positional and positional[-1].name not in given:
            positional.pop()
        args = [given.pop(a.name) if a.name in given else a.default_value for a in positional]
        return args, given

    def apply(self, function: Callable[..., Any], operands: Sequence[Any]) -> list[Any]:
        """The results of the operator, or of a function that stands for it."""
        args, kwargs = self.arguments(operands)
        return leaves(function(*args, **kwargs))


@functools.cache
def declared(op: Any) -> list[Any]:
    return list(op._schema.arguments)


def leaves(value: Any) -> list[Any]:
    if isinstance(value, (list, tuple)):
        return [leaf for part in value for leaf in leaves(part)]
    return [value]


def _filled(value: Any, operands: Iterator[Any]) -> Any:
    if isinstance(value, (list, tuple)):
        return [_filled(part, operands) for part in value]
    return next(operands) if isinstance(value, (Operand, torch.Tensor)) else value


class Recorder(RegionMode):
    """Keeps the calls that can be screened, with copies of their operands."""

    def __init__(self, wanted: Callable[[Any], bool] = bool, file: str = "") -> None:
        """With the `file` of a case, only what it compiles counts, and each call gets its line."""
        super().__init__()
        self.calls: list[Call] = []
        self._wanted, self._file, self._depth = wanted, file, int(not file)

    def run(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if _is_screened(op) and self._wanted(op) and not draws_numbers(op, args, kwargs):
            given = dict(zip((a.name for a in declared(op)), args, strict=False)) | kwargs
            parts = leaves(list(given.values()))
            if all(map(_can_be_kept, parts)):
                with torch.no_grad():
                    copies = [Operand(_copy(t)) for t in parts if isinstance(t, torch.Tensor)]
                self.calls.append(Call(op, given, line=self._line()).with_operands(copies))
        return op(*args, **kwargs)

    def _line(self) -> int | None:
        frame: types.FrameType | None = sys._getframe() if self._file else None
        while frame and frame.f_code.co_filename != self._file:
            frame = frame.f_back
        return frame.f_lineno if frame else None


def _copy(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.detach().clone(memory_format=torch.contiguous_format)


@functools.cache
def _is_screened(op: Any) -> bool:
    unsure = {torch.Tag.inplace_view, torch.Tag.data_dependent_output}
    gives_tensors = any("Tensor" in str(result.type) for result in op._schema.returns)
    is_own = op.namespace in ("aten", "prims") and not _LEFT_OUT.search(op.__name__)
    return is_own and gives_tensors and unsure.isdisjoint(op.tags)


def _can_be_kept(value: Any) -> bool:
    if not isinstance(value, torch.Tensor):
        return isinstance(value, (*_PLAIN, torch.memory_format))
    is_plain = value.layout is torch.strided and value.is_cpu and not value.is_nested
    is_real = not (value.is_complex() or value.is_quantized or value._is_zerotensor())
    return is_plain and is_real and value.numel() <= MOST_ELEMENTS
