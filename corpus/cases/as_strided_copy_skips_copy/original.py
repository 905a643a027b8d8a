import math

import torch
import torch.nn.functional as F
from torch import nn

FUZZ = {"winner": 3}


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
    x2 = small_values((67, 3), 3, device)
    x3 = small_values((2,), 99, device)
    x4 = small_values((), 9, device)
    layer1 = with_weights(nn.SiLU(), 49, device).requires_grad_(False)
    x5 = small_values((5, 6, 7), 40, device)
    x6 = (small_values((20,), 15, device).abs() + 0.5)
    x7 = small_values((2, 3, 4, 4), 68, device, torch.float64)
    x8 = small_values((5, 5), 86, device).movedim(0, -1).contiguous().movedim(-1, 0)
    x9 = distinct_values((3, 5), 12, device, torch.float64)
    layer2 = with_weights(nn.CircularPad2d((3, 3, 3, 1)), 16, device).requires_grad_(False)
    x10 = distinct_values((1, 1, 3, 3), 22, device)
    x11 = small_values((9, 67), 32, device)
    x12 = small_values((3, 67, 3), 86, device)
    x13 = small_values((), 64, device)
    x14 = small_values((5, 5), 7, device, torch.int8)
    x15 = torch.tensor([-5, -1, -1, -1, -2, -5, -1, -1, -1, -2, -3, -3, -4, -5, -1, -1, -2, -5, -3, -4, -2, -4, -2, -2, -3], dtype=torch.int64, device=device).reshape((5, 5))

    def fn(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15):
        t1 = x2.permute((1, 0))
        t2 = torch.argmin(x3)
        t3 = torch.t_copy(x4)
        t4 = layer1(x5)
        t5 = torch.special.bessel_y1(x6)
        t6 = torch.as_strided_copy(t1.flatten().clone(), (2,), (2,), 1)
        t7 = F.upsample_bilinear(x7, scale_factor=1.7)
        t8 = torch.masked.normalize(x8, 1, -1)
        t9 = torch.diag(x9, 2)
        t10 = layer2(x10)
        x11.view((3, 67, -1, 1))[:, -23:63:2].fill_(2)
        t11 = x13 / (x12.abs() + 0.5)
        t12, t13 = x11.split(6, 0)
        t14 = torch.take_along_dim(x14, x15, 1)
        return t1, t2, t3, t4, t5, t6, t7, t8, t9, t10, t11, t12, t13, t14

    f = compile(fn, backend="inductor", fullgraph=True)

    def run():
        t1, t2, t3, t4, t5, t6, t7, t8, t9, t10, t11, t12, t13, t14 = f(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15)
        seen1 = x11
        seen2 = [x2, x3, x4, x5, x7, x8, x12, x13]
        return t1, t2, t3, t4, t5, t6, t7, t8, t9, t10, t11, t12, t13, t14, seen1, seen2

    out = []
    out.append(run())
    x2 = small_values((67, 3), 4, device)
    x11 = small_values((9, 67), 33, device)
    x12 = small_values((3, 67, 3), 87, device)
    out.append(run())
    return out
