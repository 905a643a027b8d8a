import math

import torch
import torch.nn.functional as F

FUZZ = {"winner": 4}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    generator = torch.Generator().manual_seed(seed)
    values = torch.randint(-8, 9, shape, generator=generator, device="cpu")
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def scenario(compile, device):
    x2 = small_values((5, 5), 53, device)
    x3 = small_values((3,), 15, device)
    x4 = small_values((), 38, device)
    x5 = (small_values((3,), 3, device, torch.int64) % 2 - 1)
    x6 = small_values((5, 4, 4, 5), 9, device)
    x7 = (small_values((5, 4, 4, 5), 76, device, torch.float16) / 4).contiguous(memory_format=torch.channels_last)
    x8 = small_values((5, 4, 4, 5), 72, device, torch.float16)
    x9 = small_values((4, 4), 51, device, torch.int64).gt(0).index_fill(-1, torch.tensor(0, device=device), 1)

    def fn(x2, x3, x4, x5, x6, x7, x8, x9):
        t1 = x2.diagonal_scatter(x3, -2, 0, 1)
        t2 = t1.permute((0, 1))
        t3, t4 = torch._foreach_lerp([t2, x4], [t2, x4 * 2], 0.75)
        t5 = t3[:, x5]
        t6 = t3.flip(-2)
        t7 = t6.softmax(-2)
        t8 = F.pad(t7, (0, 0), mode="reflect")
        scores = (x6 / 2).to(torch.float16) @ x7.transpose(-2, -1) / x8.new_full((), -2.0)
        weights = F.dropout(torch.where(x9, scores, scores.new_full((), -math.inf)).softmax(-1).type_as(scores), 0.0)
        t9 = weights @ x8
        t10 = t8.unfold(1, 1, 3)
        t11 = t9.clone(memory_format=torch.contiguous_format).as_strided((2, 2), (0, 1))
        t12 = torch.flatten(t11)
        return t4, t5, t8, t9, t10, t12

    f = compile(fn, backend="inductor", options={"unroll_reductions_threshold": 1})

    def run():
        t4, t5, t8, t9, t10, t12 = f(x2, x3, x4, x5, x6, x7, x8, x9)
        seen1 = [x2, x3, x4, x6]
        return t4, t5, t8, t9, t10, t12, seen1

    out = []
    out.append(run())
    x2 = small_values((1, 1), 54, device)
    x3 = small_values((0,), 15, device)
    x6 = small_values((1, 4, 4, 1), 10, device)
    x7 = (small_values((1, 4, 4, 1), 76, device, torch.float16) / 4).contiguous(memory_format=torch.channels_last)
    x8 = small_values((1, 4, 4, 1), 72, device, torch.float16)
    out.append(run())
    x2 = small_values((4, 4), 55, device)
    x3 = small_values((2,), 15, device)
    x6 = small_values((4, 4, 4, 4), 11, device)
    x7 = (small_values((4, 4, 4, 4), 76, device, torch.float16) / 4)
    x8 = small_values((4, 4, 4, 4), 72, device, torch.float16)
    out.append(run())
    return out
