import copy
import math

import torch
from torch import nn

FUZZ = {"winner": 2}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def with_weights(layer, seed, device, dtype=torch.float32):
    for number, (name, tensor) in enumerate(layer.state_dict().items()):
        if tensor.is_floating_point():
            values = small_values(tensor.shape, seed + number, "cpu") / 4 + ("bias" in name) / 64
            tensor.copy_(values.abs() + 0.5 if "running_var" in name else values)
    return layer.to(device, dtype)


def scenario(compile, device):
    x2 = small_values((1, 4, 4), 62, device).masked_fill(small_values((1, 4, 4), 112, device) > 3, math.nan)
    x3 = small_values((4, 6), 17, device).tile(2).chunk(2, -1)[-1]
    layer1 = with_weights(nn.Linear(6, 4), 49, device).eval().requires_grad_(False)
    x4 = (small_values((4, 2, 2, 1), 30, device, torch.int64) % 3)
    x5 = small_values((4, 2, 2, 1), 2, device)
    x6 = torch.tensor([2], device=device)
    x7 = small_values((1, 2, 2, 1), 68, device)
    x8 = small_values((1, 8), 65, device)
    x9 = torch.tensor([2, 3, 1], device=device)
    x10 = small_values((3, 2), 81, device)
    x11 = small_values((8,), 10, device)
    torch._inductor.config.freezing = True

    def fn(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11):
        t1 = torch.narrow(x2, 1, 1, 3)
        t2 = t1.transpose(1, -3)
        t3 = 0.5 ** (t1 / 8)
        t4 = layer1(x3) * torch.arange(1, 5, dtype=x3.dtype, device=x3.device).view(4)
        t2.view((3, 2, 2, 1)).scatter_reduce_(-4, x4, x5, "mean", include_self=False)
        t5 = x5.index_copy(0, x6, x7)
        x8.view((4, 2))[x9] += x10
        x3.narrow(0, 1, 2).add_(3)
        t6 = x3.contiguous()
        t7 = torch.transpose(x5, -3, 0)
        t8 = (t7.abs() + 0.25).sqrt()
        t9 = t6.clone().unsqueeze_(0).squeeze_()
        t10 = torch.outer(x11, x11[1:])
        t11 = t9.slice_scatter(t9)
        t12 = t9.to(t9.dtype, copy=True)
        t13, t14 = t2.split(3, -1)
        return t2, t3, t4, t5, t8, t10, t11, t12, t13, t14

    f = compile(fn, backend="inductor")

    def run():
        t2, t3, t4, t5, t8, t10, t11, t12, t13, t14 = f(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11)
        seen1 = x2
        seen2 = x3
        seen3 = x8
        seen4 = [x5, x7, x10, x11]
        return t2, t3, t4, t5, t8, t10, t11, t12, t13, t14, seen1, seen2, seen3, seen4

    out = []
    with torch.no_grad():
        out.append(run())
    x2 = small_values((1, 4, 4), 63, device).masked_fill(small_values((1, 4, 4), 112, device) > 3, math.nan)
    x3 = small_values((4, 6), 18, device).tile(2).chunk(2, -1)[-1]
    x8 = small_values((1, 8), 66, device)
    x11 = small_values((8,), 11, device)
    with torch.no_grad():
        out.append(run())
    return out
