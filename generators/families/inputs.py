"""Tensor inputs: their sizes, dtypes, layouts, and how these change from call to call."""

from collections.abc import Sequence

from generators.builder import Builder
from generators.helpers import data
from generators.layouts import layouts
from generators.model import Place
from generators.values import FLOATS, ONE, WILD, Range, Shape, Tensor

INPUT = Range(16, 1)
"""Inputs start within 4. The rest is room for writes that add up over the calls."""

_DTYPES = ("float32", "float64", "float16", "bfloat16", "int64", "int32", "int8", "bool")
_LAYOUTS = "transposed", "strided", "odd-rows"
"""None of these overlaps itself, so a statement may write to any input."""


def sizes(b: Builder, calls: int, may_be_empty: bool) -> tuple[tuple[int, int], ...]:
    """Rows and columns for each call."""
    options = {
        "small": (b.pick(2, 3, 4), b.pick(5, 6, 8)),
        "one-row": (1, 7),
        "one-column": (3, 1),
        "square": (4, 4),
        "empty": b.pick((0, 5), (3, 0)) if may_be_empty else (1, 1),
        "near-block": (b.pick(2, 3), b.pick(15, 16, 17, 31, 32, 33)),
        "near-large-block": (2, b.pick(63, 65, 127, 129)),
    }
    rows, columns = b.variant("size", options, 0.35)
    if not b.maybe("size.changes", 0.15):
        return ((rows, columns),) * calls
    steps = [(0, 0), (b.pick(0, 1), b.pick(1, 3)), b.pick((0, 0), (2, 2)), (1, 4)]
    steps *= calls
    return tuple((rows + more, columns + wider) for more, wider in steps[:calls])


def new_tensor(
    b: Builder,
    dtype: str = "",
    shape: Shape | None = None,
    *,
    grad: bool = False,
    tame: bool = False,
    finite: bool = False,
    each_call: Sequence[str] = (),
) -> Tensor:
    """A new argument. A tame one is contiguous as well as finite.

    With `each_call`, it is made anew for every call, and these methods are called on its values.
    """
    with b.inside(b.ask("input")):
        frame, name = b.frame, b.name("x")
        dtype = dtype or b.variant("dtype", {name: name for name in _DTYPES}, 0.45)
        if shape is None:
            shape = frame.rows, frame.columns
        suffix = ""
        if not tame and 1 <= len(shape) <= 2:
            usable = {name: code for name, code in layouts(shape).items() if name in _LAYOUTS}
            suffix = b.variant("layout", {"contiguous": ""} | usable, 0.2)
        wild = (
            dtype in FLOATS
            and not (tame or grad or finite)
            and any(b.draft.values)
            and len(shape) > 0
        )
        special = b.variant("data", _SPECIAL, 0.25) if wild else ""
        suffix += ".requires_grad_()" * grad

        def source(call: int, step: int) -> str:
            sizes = ((frame.by_call(dim) or (dim.most,) * frame.calls)[call] for dim in shape)
            code = data(tuple(sizes), dtype, step) + (each_call[call] if each_call else "")
            return f"{name} = {code}{special}{suffix}"

        steps = [b.pick(3, 5, 7, 11) for _ in range(frame.calls)]
        values = WILD if special else INPUT
        tensor = Tensor(name, dtype, shape, values, grad=grad, place=Place.ARGUMENT)
        tensor = b.add(tensor, source(0, steps[0]))
        fresh = not grad and b.maybe("input.new-values", 0.2)
        for call in range(1, frame.calls):
            if fresh or each_call or frame.sizes[call] != frame.sizes[call - 1]:
                b.change(call, source(call, steps[call]), name)
        if shape and shape[0] != ONE and b.maybe("input.marked-dynamic", 0.06):
            # The strict mark_dynamic rightly raises if anything specializes the size.
            b.change(0, f"torch._dynamo.maybe_mark_dynamic({name}, {len(shape) - 1})", name)
        return tensor


_SPECIAL = {"finite": "", "infinities": ".reciprocal()", "nans": ".log()"}
