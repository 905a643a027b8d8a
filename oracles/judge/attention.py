"""What a subject's calls of flex attention look like, and whether they keep their promises.

Eager mode reads only a block mask's function, and the kernel trusts its lists of blocks. So the
two can differ with no fault in the compiler.

Uses the arguments of the operator `flex_attention` (torch 2.9 to 2.16).
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch.nn.attention.flex_attention import create_mask

from oracles.judge.regions import RegionMode


@dataclass(frozen=True)
class FlexCall:
    """What decides whether torch has a kernel for one call."""

    narrowest_head: int
    block_size: tuple[int, int]
    options: dict[str, Any]
    trains_captured: bool


class FlexCalls(RegionMode):
    """Notes each forward call, and the first promise that one breaks."""

    def __init__(self) -> None:
        super().__init__()
        self.calls: list[FlexCall] = []
        self.breach = ""

    def run(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return op(*args, **kwargs)

    def attend(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if op.name() == "flex_attention":
            query, key, value, _, mask, _, options, of_score, of_mask = args
            trains = any(getattr(tensor, "requires_grad", False) for tensor in of_score)
            narrowest = min(query.shape[-1], value.shape[-1])
            self.calls.append(FlexCall(narrowest, mask[-3:-1], options, trains))
            sizes = *query.shape[:3], key.shape[2]
            visible = create_mask(
                lambda b, h, row, col: mask[-1](b, h, row, col, *of_mask), *sizes, query.device
            )
            self.breach = self.breach or _breach(visible, mask, options)
        return op(*args, **kwargs)


def _breach(visible: torch.Tensor, mask: tuple[Any, ...], options: dict[str, Any]) -> str:
    partial, full = (_covered(visible, *mask[at : at + 2], *mask[-3:-1]) for at in (2, 4))
    if (visible & ~partial & ~full).any() or (full & ~visible).any():
        return (
            "a block mask lists other blocks than its mask_mod gives, and eager mode ignores them"
        )
    if options.get("ROWS_GUARANTEED_SAFE") and not visible.any(-1).all():
        return "a row of flex attention sees no key, against its option ROWS_GUARANTEED_SAFE"
    return ""


def _covered(visible: torch.Tensor, counts: Any, indices: Any, rows: int, cols: int) -> Any:
    """Which scores lie in the listed blocks. Lists for fewer batches or heads are used in turn."""
    if counts is None:
        return torch.zeros_like(visible)
    b, h, row, col = (torch.arange(size, device=visible.device) for size in visible.shape)
    listed = torch.arange(indices.shape[-1], device=visible.device) < counts[..., None]
    blocks = torch.arange(int(col[-1]) // cols + 1, device=visible.device)
    held = ((indices[..., None] == blocks) & listed[..., None]).any(-2)
    held = held[b % held.shape[0]][:, h % held.shape[1]]
    return held[:, :, (row // rows).clamp(max=held.shape[2] - 1)][..., col // cols]
