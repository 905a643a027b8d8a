import math

import torch
import torch.nn.functional as F
from torch import nn


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    generator = torch.Generator().manual_seed(seed)
    values = torch.randint(-8, 9, shape, generator=generator, device="cpu")
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def distinct_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/8 around zero, no two alike."""
    count = math.prod(shape)
    order = torch.randperm(count, generator=torch.Generator().manual_seed(seed), device="cpu")
    return ((order.reshape(shape) - count // 2) / 8).to(device, dtype)


def with_weights(layer, seed, device, dtype=torch.float32):
    for number, (name, tensor) in enumerate(layer.state_dict().items()):
        if tensor.is_floating_point():
            values = small_values(tensor.shape, seed + number, "cpu") / 4 + ("bias" in name) / 64
            tensor.copy_(values.abs() + 0.5 if "running_var" in name else values)
    return layer.to(device, dtype)


def scenario(compile, device):
    x2 = small_values((6, 6, 8, 1), 11, device, torch.float16).contiguous(memory_format=torch.channels_last)
    layer1 = with_weights(nn.MaxPool2d((3, 3), (2, 2), (1, 1)), 55, device).eval().requires_grad_(False)
    x3 = distinct_values((3, 7, 7), 73, device)
    layer2 = with_weights(nn.CircularPad2d((3, 3, 3, 1)), 21, device).eval().requires_grad_(False)
    x4 = distinct_values((1, 1, 3, 3), 23, device)
    x5 = small_values((), 60, device, torch.float16)
    x6 = (small_values((20, 20), 83, device, torch.float64) / 8)
    x7 = (small_values((), 51, device, torch.float64).abs() + 1.5)
    x8 = distinct_values((5, 5), 49, device)
    x9 = torch.tensor([2, 2, 4, 0, 1, 2, 2, 4, 0, 1, 4, 1, 2, 3, 0, 0, 4, 3, 2, 4, 3, 3, 1, 1, 2], dtype=torch.int64, device=device).reshape((5, 5))
    x10 = distinct_values((4, 4), 37, device)
    x11 = small_values((), 33, device, torch.float64)
    x12 = distinct_values((5, 5), 9, device, torch.float64)

    def fn(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12):
        t1 = x2[:, :, -6:4:2]
        t2 = layer1(x3)
        t3 = layer2(x4)
        t1.lerp_(x5, 0.25)
        t4 = torch.asin(x6)
        t5 = torch.signal.windows.kaiser(5, sym=True, device=t1.device, dtype=torch.float32, requires_grad=False, beta=12.0)
        t6 = torch.logsumexp(x7, (0,), True)
        t7 = torch.take_along_dim(x8, x9, 0)
        t8 = t1.mT
        t9, t10 = F.adaptive_max_pool1d(x10, 1, True)
        t11 = t4[..., 3:-15:3]
        t12 = torch.inner(x11, x12)
        t13 = torch.detach(t8).sum((-2, 0, 3), dtype=torch.int64)
        t14 = torch.special.i1((t12 / 2) + 1)
        return t1, t2, t3, t5, t6, t7, t8, t9, t10, t11, t13, t14

    f = compile(fn, backend="aot_eager_decomp_partition", dynamic=True)

    def run():
        t1, t2, t3, t5, t6, t7, t8, t9, t10, t11, t13, t14 = f(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12)
        seen1 = x2
        seen2 = [x5, x11]
        return t1, t2, t3, t5, t6, t7, t8, t9, t10, t11, t13, t14, seen1, seen2

    out = []
    out.append(run())
    x2 = small_values((6, 6, 8, 1), 12, device, torch.float16).contiguous(memory_format=torch.channels_last)
    out.append(run())
    return out
