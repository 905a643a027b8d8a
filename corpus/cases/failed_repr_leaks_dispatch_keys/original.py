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
    x2 = small_values((16, 12), 58, device, torch.int64).gt(0)
    x3 = small_values((3, 3, 2, 12), 88, device)
    x4 = (small_values((9, 1, 2, 2), 74, device) / 2)
    x5 = (small_values((9,), 6, device) + 0.0625)
    x6 = small_values((9, 12), 93, device)
    x7 = small_values((3, 2, 2, 12), 44, device)
    x8 = small_values((5, 5, 5), 29, device)
    x9 = distinct_values((25, 5), 91, device)
    x10 = small_values((12,), 15, device)
    x11 = torch.tensor([2], device=device)
    x12 = (small_values((1,), 26, device, torch.int64) % 4 - 2)
    x13 = small_values((1, 2, 12), 53, device).mT.contiguous().mT
    x14 = (small_values((2,), 21, device, torch.int64) % 12)
    x15 = small_values((5, 5, 5), 40, device)
    x16 = small_values((5,), 28, device)
    x17 = (small_values((5, 5, 5), 37, device) / 16 + 0.5)
    x18 = small_values((3, 33), 4, device)
    layer1 = with_weights(nn.Linear(5, 4), 94, device).eval().requires_grad_(False)

    def fn(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15, x16, x17, x18):
        t1 = x2.to(torch.float32)
        t2 = F.conv2d(x3, x4, x5, padding="same", groups=3)
        t3 = (t1.abs() + 0.5).rsqrt()
        t4 = F.triplet_margin_loss(t3, t1, t3.flip(0) + 1, 2.3, swap=True)
        t5 = x2[None]
        t6 = x2.any()
        t7 = F.linear(t2, x6)
        t8 = x7.as_strided((2, 4), (9, 2), 59)
        t9 = t8.clone()
        t10 = t8.clamp(min=-1)
        t11 = torch.triu(t9, -2)
        t12 = t11[..., 2::2]
        t13 = x8.reshape_as(x9)
        t14 = torch.transpose(t12, 0, 1)
        t15 = torch.stack([F.relu(F.relu(torch.var(v, -1, unbiased=False))) for v in t14])
        t16 = x7[:, :, -2:5:2]
        t17 = F.leaky_relu(t16, 0.25)
        t18 = x10.unbind(0)[2]
        t19 = x7.index_put([x11, x12], x13)
        t20 = t19.index_fill(3, x14, 2.0)
        t21 = x8 @ x15
        t22, t23 = torch.func.jvp(lambda v: F.group_norm(v.cumsum(-3), 1, bias=x16, eps=2.0), (x15.clone(),), (t21.clone(),))
        t24 = F.normalize(t23, 2, 0, eps=4.0)
        t25 = torch.var(t24, 1, correction=0.5, keepdim=True)
        t26 = torch.log_softmax(t17, -3)
        t27 = F.binary_cross_entropy_with_logits(t22, x17)
        t28 = t20.amin((-1, -2))
        t29 = F.silu(t17)
        t30 = torch.max(t13)
        t25.reshape((5, 1, 5, 1))[-4] = 1.5
        t31 = torch.cond(x18.sum() > 0, lambda v: v.asinh().to(v.dtype) + 1, lambda v: F.hardswish(v.sigmoid()).to(v.dtype) + 2, (x18.contiguous(),))
        t32 = x8.transpose(-3, 2)
        t33 = layer1(t32)
        return t4, t5, t6, t7, t10, t11, t13, t15, t18, t20, t24, t25, t26, t27, t28, t29, t30, t31, t33

    f = compile(fn, backend="inductor", options={"allow_buffer_reuse": False, "inplace_buffers": False})

    def run():
        t4, t5, t6, t7, t10, t11, t13, t15, t18, t20, t24, t25, t26, t27, t28, t29, t30, t31, t33 = f(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15, x16, x17, x18)
        seen1 = [x2, x3, x6, x7, x8, x10, x13, x15, x18]
        return t4, t5, t6, t7, t10, t11, t13, t15, t18, t20, t24, t25, t26, t27, t28, t29, t30, t31, t33, seen1

    out = []
    out.append(run())
    x2 = small_values((16, 12), 59, device, torch.int64).gt(0)
    x3 = small_values((3, 3, 2, 12), 89, device)
    x7 = small_values((3, 2, 2, 12), 45, device)
    x10 = small_values((12,), 16, device)
    x14 = (small_values((2,), 22, device, torch.int64) % 12)
    x18 = small_values((3, 33), 5, device)
    out.append(run())
    x2 = small_values((16, 12), 60, device, torch.int64).gt(0)
    x3 = small_values((3, 3, 2, 12), 90, device)
    x7 = small_values((3, 2, 2, 12), 46, device)
    x10 = small_values((12,), 17, device)
    x14 = (small_values((2,), 23, device, torch.int64) % 12)
    x18 = small_values((3, 33), 6, device)
    out.append(run())
    return out
