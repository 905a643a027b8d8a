import math

import torch
import torch.nn.functional as F
from torch import nn

FUZZ = {"winner": 0}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def distinct_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/8 around zero, no two alike."""
    count = math.prod(shape)
    order = torch.randperm(count, generator=torch.Generator().manual_seed(seed))
    return ((order.reshape(shape) - count // 2) / 8).to(device, dtype)


def with_weights(layer, seed, device, dtype=torch.float32):
    for number, (name, tensor) in enumerate(layer.state_dict().items()):
        if tensor.is_floating_point():
            values = small_values(tensor.shape, seed + number, "cpu") / 4 + ("bias" in name) / 64
            tensor.copy_(values.abs() + 0.5 if "running_var" in name else values)
    return layer.to(device, dtype)


def scenario(compile, device):
    x2 = small_values((2, 9, 6), 26, device, torch.float16)
    x3 = small_values((2, 9, 6), 22, device, torch.float16)
    x4 = small_values((18, 1), 98, device, torch.float16)
    x5 = small_values((18, 3), 62, device, torch.float16)
    x6 = small_values((18, 1), 44, device, torch.float16)
    x7 = small_values((2, 9, 11), 48, device, torch.int64).gt(0)
    x8 = small_values((2, 9, 11), 79, device, torch.float16)
    x9 = small_values((2, 9, 9), 83, device, torch.float16)
    x10 = small_values((2, 2, 9, 6), 16, device, torch.float16)
    x11 = (small_values((3, 2, 2, 2), 66, device, torch.float16) / 2)
    x12 = (small_values((3,), 60, device, torch.float16) + 0.0625)
    x13 = distinct_values((0, 0, 0), 29, device)
    x14 = small_values((9, 0), 89, device, torch.float16)
    x15 = small_values((2, 6), 75, device, torch.float16).mT.contiguous().mT
    x16 = x15[None]
    x17 = small_values((1, 2), 57, device, torch.float16)
    layer1 = with_weights(nn.Conv1d(1, 2, (1,), (1,), 1, padding_mode="circular"), 55, device, torch.float16).eval().requires_grad_(False)
    x18 = (small_values((2,), 96, device, torch.int64) % 2).tile(2).chunk(2, -1)[-1]
    torch._inductor.config.freezing = True

    def fn(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15, x16, x17, x18):
        t1 = x2.diff(1, -1, append=x3)
        t2 = torch.add(x2, 2.0, alpha=2)
        t3 = x2.flatten(0, 1)
        t4 = torch.cat([x5, x6, t3, x4], 1)
        t5, t6 = torch.std(t4, -1, correction=0), t4.var(0)
        t7 = t1.masked_scatter(x7, x8)
        t8, t9 = torch._foreach_addcdiv([x8], [t7], [(x8.abs() + 0.25)], -1) * 2
        t10 = -2 - x5
        t11 = F.gelu(t7)
        t12 = t11.mT @ t11
        t13 = F.avg_pool1d(x9, (6,), stride=(1,))
        t14 = F.conv2d(x10, x11, x12, stride=(3, 1), padding=(2, 1))
        t15 = torch.roll(x13, 0, 0)
        t16, t17 = x14.sort(dim=0, descending=False, stable=True)
        t18 = t13[:, -7]
        t19 = x16 + x15.sum()
        x16.diagonal(2, 1, 2).mul_(x17)
        t20 = x15 * 2
        t21 = x10.as_strided((4, 2), (4, 2), 110)
        t22 = F.silu(t21)
        t23 = torch.log_softmax(t20, -2)
        t24 = torch.clamp(x16, min=t23)
        t25, t26, t27 = t24 * math.acos(1 / 6), t24 * math.tanh(1 / 6), t24 * math.sinh(1 / 6)
        t28 = x5 * 1.5
        t29, t30 = x16.chunk(2, -2)
        t31 = layer1(t30)
        t32 = t19.index_select(-2, x18)
        t33 = torch.cond(t20.sum() > 0, lambda v: F.relu(v.relu()).to(v.dtype) + 1, lambda v: (-1 + v).to(v.dtype) + 2, (t20.contiguous(),))
        t34 = F.hardswish(x15)
        t35 = torch.std(t33, 1, correction=2, keepdim=True)
        t25[..., :-4:2].clamp_max_(t35)
        t36 = t7[..., -13:-8:2]
        return t1, t2, t4, t5, t6, t7, t8, t9, t10, t11, t12, t13, t14, t15, t16, t17, t18, t21, t22, t24, t25, t26, t27, t28, t29, t30, t31, t32, t33, t34, t35, t36

    f = compile(fn, backend="inductor")

    def run():
        t1, t2, t4, t5, t6, t7, t8, t9, t10, t11, t12, t13, t14, t15, t16, t17, t18, t21, t22, t24, t25, t26, t27, t28, t29, t30, t31, t32, t33, t34, t35, t36 = f(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15, x16, x17, x18)
        seen1 = x15
        seen2 = [x2, x3, x4, x5, x6, x7, x8, x9, x10, x14, x16, x17]
        return t1, t2, t4, t5, t6, t7, t8, t9, t10, t11, t12, t13, t14, t15, t16, t17, t18, t21, t22, t24, t25, t26, t27, t28, t29, t30, t31, t32, t33, t34, t35, t36, seen1, seen2

    out = []
    with torch.no_grad():
        out.append(run())
    x2 = small_values((2, 9, 6), 27, device, torch.float16)
    x9 = small_values((2, 9, 9), 84, device, torch.float16)
    x10 = small_values((2, 2, 9, 6), 17, device, torch.float16)
    x14 = small_values((9, 0), 90, device, torch.float16)
    x15 = small_values((2, 6), 76, device, torch.float16).mT.contiguous().mT
    x16 = x15[None]
    with torch.no_grad():
        out.append(run())
    x2 = small_values((2, 9, 6), 28, device, torch.float16)
    x9 = small_values((2, 9, 9), 85, device, torch.float16)
    x10 = small_values((2, 2, 9, 6), 18, device, torch.float16)
    x14 = small_values((9, 0), 91, device, torch.float16)
    x15 = small_values((2, 6), 77, device, torch.float16).mT.contiguous().mT
    x16 = x15[None]
    with torch.no_grad():
        out.append(run())
    return out
