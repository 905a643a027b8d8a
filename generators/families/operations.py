"""The released way to add an operation. New code registers a rule in `tensors/operators/`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from generators.tensors.rules import Rules
from generators.values import Range, Shape


@dataclass(frozen=True)
class Operation:
    """How an operation is written, and what it accepts.

    In its source, `{a}`, `{b}` and `{c}` are tensors whose shapes broadcast. The fields that
    describe its result are not needed, since that is measured.
    """

    source: str
    grow: Callable[..., Range]
    kinds: str = "fi"
    """Accepts floats, integers, booleans."""
    dtype: str = ""
    shape: Callable[[Shape], Shape] | None = None
    """Given for an operation that is not pointwise, whose operands then have one shape."""
    rank: int = 0
    """The least that it accepts."""
    jumps: bool = False
    """Discontinuous, so operands must be exact."""
    sums: bool = False
    filled: bool = False
    view: bool = False


def op(
    name: str, source: str, grow: Callable[..., Range], weight: float = 1.0, **traits: Any
) -> None:
    """Register an operation. `traits` are the fields of `Operation`."""
    operation = Operation(source, grow, **traits)
    b, c = ("{same}", "{same}") if operation.shape else ("{u}", "{v}")
    Rules("pointwise", kinds=operation.kinds, ranks=(operation.rank, 5), jumps=operation.jumps)(
        f"added-{name}", source.format(a="{t}", b=b, c=c), weight
    )
