"""Tensors whose sizes are numbers of the trace, or depend on the values in other tensors."""

from generators.builder import Builder, require
from generators.families.numbers import scalar_uses, scalars
from generators.features import statement
from generators.model import Place
from generators.values import Number, Range, Tensor

# Each gives a vector, which may be empty, of elements of `{t}` or of small integers.
_SIZED = {
    "head": "{t}.flatten()[:{s}]",
    "tail": "{t}.flatten()[{s}:]",
    "window": "{t}.flatten()[{s} : {s} + 3]",
    "from-end": "{t}.flatten()[-abs({s}) - 1 : -1]",
    "stepped": "{t}.flatten()[{s} :: 2]",
    "step": "{t}.flatten()[:: {s} % 3 + 1]",
    "narrow": "{t}.flatten().narrow(0, 0, {s} % {t}.numel())",
    "element": "{t}.flatten()[{s} % {t}.numel()][None]",
    "negative-index": "{t}.flatten()[-1 - {s} % {t}.numel()][None]",
    "padded": "F.pad({t}.flatten(), ({s} % 3, 1))",
    "expanded": "{t}.flatten()[:1].expand({s} % 5)",
    "filled": "{t}.new_full(({s} % 5,), 2)",
    "matrix": "{t}.new_ones({s} % 3 + 1, {s} % 4).sum(0)",
    "range": "torch.arange({s} % 7 - 3, 5, 2, device={t}.device)",
    "falling-range": "torch.arange({s} % 7, -2, -3, device={t}.device)",
    "split": "{t}.flatten().repeat(4)[:4].split([{s} % 4, 4 - {s} % 4])[1]",
}
_SELECTED = {
    "mask": "{t}[{t} > {s}]",
    "masked-select": "{t}.masked_select({t} < {s})",
    "nonzero": "({t} > {s}).nonzero()[:, -1]",
    "where": "torch.where({t} > {s})[0]",
    "rows": "{t}[({t} > {s}).flatten()[: len({t})]].flatten()",
    "unique": "torch.unique(({t} + {s}).long())",
    "counts": "torch.unique(({t} > {s}).long(), return_counts=True)[1]",
    "repeats": "{t}.flatten().repeat_interleave(({t} > {s}).flatten().long())",
}
_USES = {
    "scale": "{v} * 2",
    "sum": "{v}.sum()",
    "cumsum": "{v}.cumsum(0)",
    "flip": "{v}.flip(0)",
    "join": "torch.cat([{v}, {v}.new_ones(2), {v}])",
    "stack": "torch.stack([{v}, {v} + 1], 1)",
    "outer": "{v}[:4, None] - {v}",
    "slice": "{v}[1:-1] + 1",
    "last": "{v}[-2:] + 1",
    "pad": "F.pad({v}, (1, 2), value=3).amax()",
    "positions": "{v} + torch.arange({v}.shape[0], device={v}.device)",
    "assign": "{v}.slice_scatter({v}[:2] + 1, end=2)",
}


def _source(b: Builder) -> Tensor:
    require(not b.frame.may_be_empty)
    t = b.plain_tensor("fi", most=64)
    require(t.shape and t.dtype in ("float32", "float64", "int32", "int64") and t.count <= 1024)
    require(t.range.exact and (t.range.bits or 0) <= 4)
    return t


def _use_vector(b: Builder, t: Tensor, code: str, *settings: str) -> None:
    vector = b.name("part")
    for setting in settings:
        b.emit(Place.SETUP, f"torch._dynamo.config.{setting} = True", writes=(vector,))
    b.emit(Place.BODY, f"{vector} = {code}", vector)
    b.observe(b.variant("vector", _USES, 0.75).format(v=vector))
    if b.maybe("vector.length-used", 0.3):
        name = b.name("s")
        length = Number(name, "int", Range(t.count + 5), unbacked=True)
        length = b.add(length, f"{name} = {vector}.shape[0]")
        with b.attempt():
            scalar_uses.consume(b, length)


@statement("item", 3)
def sized_by_number(b: Builder) -> None:
    """Cut out or make a vector whose length or position is a changing integer."""
    t = _source(b)
    s = scalars.from_tensor(b, "int") if b.maybe("sized.by-item", 0.6) else scalars.int_argument(b)
    _use_vector(b, t, b.variant("cut", _SIZED, 0.95).format(t=t, s=s))


@statement("item", 2)
def sized_by_data(b: Builder) -> None:
    """Select elements by their values. A changing limit may leave many, one or none."""
    t, limit = _source(b), b.name("limit")
    for call in range(b.frame.calls):
        code = f"{limit} = torch.tensor({b.pick(-9, 0, 1, 3, 9)}, device=device)"
        if call:
            b.change(call, code, limit)
        else:
            b.emit(Place.ARGUMENT, code, limit)
    code = b.variant("selected", _SELECTED, 0.85).format(t=t, s=limit)
    _use_vector(b, t, code, "capture_scalar_outputs", "capture_dynamic_output_shape_ops")
