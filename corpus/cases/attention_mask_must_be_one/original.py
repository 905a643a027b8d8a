import math

import torch
import torch.nn.functional as F
from torch import nn

FUZZ = {"winner": 5}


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
    x2 = small_values((5, 4, 6), 36, device)
    layer1 = with_weights(nn.TransformerEncoderLayer(6, 1, 8, 0.0, 'gelu', batch_first=True, norm_first=True), 23, device).eval().requires_grad_(False)
    x3 = small_values((9, 5), 9, device).masked_fill(small_values((9, 5), 59, device) > 3, math.inf)
    x4 = small_values((4, 3, 6, 9), 74, device)
    x5 = (small_values((4, 3, 6, 9), 35, device, torch.float64) / 4)
    x6 = small_values((4, 3, 6, 9), 42, device, torch.float64).repeat(2, 1, 1, 1).chunk(2)[-1]
    x7 = (small_values((4, 3, 2, 9), 54, device, torch.int64) % 6)
    x8 = small_values((4, 8), 46, device)
    x9 = small_values((4, 3), 72, device)
    layer2 = with_weights(nn.Linear(3, 4), 48, device).requires_grad_(False)
    layer3 = with_weights(nn.Linear(3, 4), 21, device).requires_grad_(False)
    layer4 = with_weights(nn.Linear(3, 4), 93, device).requires_grad_(False)
    x10 = small_values((4,), 41, device)
    x11 = small_values((4,), 29, device)
    x12 = small_values((5, 4, 1), 11, device)
    x13 = small_values((5, 4, 1), 75, device)
    x14 = (small_values((4, 3, 6, 9), 96, device, torch.bfloat16) / 4)
    x15 = small_values((4, 3, 6, 9), 10, device, torch.bfloat16)
    x16 = small_values((4, 3), 49, device, torch.bfloat16).index_fill(-1, torch.tensor(0, device=device), 1)

    def fn(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15, x16):
        t1 = layer1(x2)
        t2 = x3 / -2
        scores = (x4 / 2).to(torch.float64).permute(0, 2, 1, 3) @ x5.permute(0, 2, 1, 3).transpose(-2, -1)
        weights = scores.softmax(-1).type_as(scores)
        t3 = weights @ x6.permute(0, 2, 1, 3)
        t4 = torch.fmod(x4, -1.5)
        t4.squeeze(0).permute((2, 0, -1, 1)).sub_(2)
        t5 = torch.full(t4.shape, 0.5, dtype=t4.dtype, device=t4.device).scatter(-2, x7.narrow(-2, 0, 1), 5) * t4
        t6 = t3.permute([3, 0, 1, 2]).permute([1, 2, 3, 0]) + 1
        t7 = F.linear(F.pad(t1 * 2, (0, 2, 0, 0), value=1.5), x8)
        t8, t9, t10 = layer2(x9) * 2, layer3(x9) * 2, layer4(x9) * 2
        t11 = t10.addr(x10, x11)
        parts = torch.split(t9, [1, 1, 1, 1], -1)
        t12 = torch.cat([part.relu() for part in parts], -1)
        t13 = torch.cat([t7, t7[:0]]) * 2
        t14 = torch.baddbmm(x12, t13, x13).relu()
        t15 = (t9 + torch.ones(t9.shape, dtype=t9.dtype, device=t9.device)) + 1
        parts = torch.split((t15 * 2), [1, 2, 1], -2)
        t16 = torch.cat(parts[:-1], -2) + 1
        scores = (t4 / 2).to(torch.bfloat16).permute(0, 2, 1, 3) @ x14.permute(0, 2, 1, 3).transpose(-2, -1) / -2.0
        weights = scores.masked_fill((x16 == 0).view(len(x16), 1, 1, -1).expand_as(scores), scores.new_full((), -math.inf)).softmax(-1).type_as(scores)
        t17 = weights @ x15.permute(0, 2, 1, 3)
        return t1, t2, t4, t5, t6, t8, t11, t12, t13, t14, t15, t16, t17

    class Runner:
        def step(self, *args):
            return fn(*args)

    entry1 = Runner().step

    f = compile(entry1, backend="inductor", options={"post_grad_fusion_options": {"normalization_aten_pass": {}}})

    def run():
        t1, t2, t4, t5, t6, t8, t11, t12, t13, t14, t15, t16, t17 = f(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15, x16)
        seen1 = [x2, x3, x4, x9, x10, x11, x12, x13]
        return t1, t2, t4, t5, t6, t8, t11, t12, t13, t14, t15, t16, t17, seen1

    out = []
    out.append(run())
    x2 = small_values((5, 4, 6), 37, device)
    x3 = small_values((9, 5), 10, device).masked_fill(small_values((9, 5), 59, device) > 3, math.inf)
    x4 = small_values((4, 3, 6, 9), 75, device)
    x9 = small_values((4, 3), 73, device)
    out.append(run())
    return out
