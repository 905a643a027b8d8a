"""The memory layouts that inputs are given, by the families, tensor graphs and rewrites alike."""

from collections.abc import Sequence


def layouts(shape: Sequence[object]) -> dict[str, str]:
    """By name, source to append to a tensor of this shape that gives it other strides or an offset.

    Each keeps the shape, and all but `expanded` keep the values. A size that is no `int` varies.
    """
    rank = len(shape)
    if not rank:
        return {}
    found = {
        "strided": ".repeat_interleave(2, -1)[..., ::2]",
        "offset": f".repeat(2{', 1' * (rank - 1)}).chunk(2)[-1]",
        "odd-rows": ".repeat_interleave(2, 0)[1::2]",
        "padded-rows": ".tile(2).chunk(2, -1)[-1]",
    }
    if rank > 1:
        found["transposed"] = ".mT.contiguous().mT"
        found["permuted"] = ".movedim(0, -1).contiguous().movedim(-1, 0)"
        if isinstance(shape[0], int):
            found["expanded"] = f"[:1].expand({shape[0]}{', -1' * (rank - 1)})"
    if rank == 4:
        found["channels-last"] = ".contiguous(memory_format=torch.channels_last)"
    return found


def layout_weight(name: str) -> float:
    """How often to draw a layout. Those that models have most often are the heaviest."""
    return {"transposed": 3, "channels-last": 12}.get(name, 1)
