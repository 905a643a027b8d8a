"""A patch: Inductor's `silu` and `tanh` have a slope 10% off, in the pass that `WRONG_PASS` names."""

import os

import torch
from torch._inductor import decomposition

aten = torch.ops.aten


def silu_backward(gradient, x):
    gate = torch.sigmoid(1.1 * x.float())
    return (gradient * gate * (1 + 1.1 * x * (1 - gate))).to(x.dtype)


FAULTS = {
    "forward": {
        aten.silu.default: lambda x: x * torch.sigmoid(1.1 * x),
        aten.tanh.default: lambda x: 2 * torch.sigmoid(2.2 * x) - 1,
    },
    "backward": {
        aten.silu_backward.default: silu_backward,
        aten.tanh_backward.default: lambda gradient, y: 1.1 * gradient * (1 - y * y),
    },
}
decomposition.decompositions.update(FAULTS[os.environ["WRONG_PASS"]])
decomposition.fast_random_decomps.cache_clear()
