"""Constant padding with a negative amount crops the wrong end of the dimension."""

from typing import Any

import torch
from torch._inductor.lowering import lowerings

PAD = torch.ops.aten.constant_pad_nd.default
stock = lowerings[PAD]


def constant_pad_nd(x: Any, padding: Any, *args: Any, **kwargs: Any) -> Any:
    amounts: list[Any] = []
    for pair in zip(padding[::2], padding[1::2], strict=True):
        crops = any(isinstance(amount, int) and amount < 0 for amount in pair)
        amounts.extend(reversed(pair) if crops else pair)
    return stock(x, amounts, *args, **kwargs)


lowerings[PAD] = constant_pad_nd
