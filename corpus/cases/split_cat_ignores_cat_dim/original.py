import math

import torch
import torch.nn.functional as F

FUZZ = {"winner": 5}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def scenario(compile, device):
    x2 = small_values((3, 3, 6, 6), 54, device)
    x3 = (small_values((3, 3, 6, 6), 18, device, torch.float16) / 4)
    x4 = small_values((3, 3, 6, 6), 28, device, torch.float16)
    x5 = small_values((3, 6), 36, device, torch.float16).index_fill(-1, torch.tensor(0, device=device), 1)
    x6 = small_values((6, 6), 88, device, torch.int32).mT.contiguous().mT
    x7 = small_values((), 32, device, torch.int32)
    x8 = small_values((2, 12, 6), 63, device)
    x9 = small_values((2, 12, 6), 60, device)
    x10 = small_values((4, 12, 6), 97, device)
    x11 = small_values((12, 12), 97, device)
    x12 = small_values((), 23, device)
    x13 = small_values((8, 12), 73, device)
    x14 = small_values((1, 6, 5), 21, device)
    x15 = (small_values((5,), 73, device) * 4 + 1)
    x16 = small_values((3, 3, 6, 6), 58, device, torch.float16).contiguous(memory_format=torch.channels_last)
    x17 = (small_values((5,), 72, device, torch.int64) % 3)
    x18 = small_values((3, 5, 6, 6), 98, device, torch.float16)
    x19 = small_values((5, 8), 94, device)
    x20 = (small_values((3, 1, 2), 41, device) / 2)

    def fn(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15, x16, x17, x18, x19, x20):
        scores = (x2 / 2).to(torch.float16) @ x3.transpose(-2, -1) / x4.new_full((), 3.0)
        weights = scores.masked_fill((x5 == 0).view(len(x5), 1, 1, -1).expand_as(scores), scores.new_full((), -math.inf)).softmax(-1).type_as(scores)
        t1 = weights @ x4
        t2 = x6 ^ x7
        t3 = torch.bmm(torch.bmm(x8, x9.transpose(1, 2)).softmax(-1), x8 + 1)
        t4, t5 = [part * 2 for part in torch.cat([x9, x10], 0).split([5, 1], 0)]
        parts = torch.split((x10 * 2), [11, 1], 1)
        t6 = torch.cat([piece for part in parts for piece in torch.split(part, 1, 1)], 0) + 1
        t7 = (torch.ones(x11.shape, dtype=x11.dtype, device=x11.device) - x11) + 1
        t8 = torch.addmm(x12, t7, x13.mT)
        t9 = t4 @ x14
        t10 = t9 % x15
        t11 = torch.cat([-t1[..., t1.shape[-1] // 2 :], t1[..., : t1.shape[-1] // 2]], -1) * x16 + t1
        old = t11.clone()
        t12 = old.index_add(-3, x17, x18) - 1 * 2
        t13 = F.pad(x10, (0, 0)) * 2
        t14 = t12.expand((2, -1, -1, -1, -1))
        t15 = torch.sub(t10 @ x19, x12, alpha=-1)
        t15.reshape((16, 30)).mul_(x12)
        t16 = F.conv1d(t6, x20, padding=(1,))
        return t2, t3, t5, t7, t8, t13, t14, t15, t16

    f = compile(fn, backend="inductor", fullgraph=True, options={"combo_kernels": True, "max_fusion_size": 3, "pre_grad_fusion_options": {"normalization_pass": {}, "remove_split_with_size_one_pass": {}, "merge_getitem_cat_pass": {}, "unbind_stack_pass": {}, "merge_stack_tahn_unbind_pass": {}, "split_cat_to_slices_pass": {}, "unbind_cat_to_view_pass": {}, "split_stack_to_cats_pass": {}, "unbind_stack_to_slices_pass": {}}})

    def run():
        t2, t3, t5, t7, t8, t13, t14, t15, t16 = f(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15, x16, x17, x18, x19, x20)
        seen1 = [x2, x6, x7, x8, x9, x10, x11, x12, x13, x14, x16, x18, x19]
        return t2, t3, t5, t7, t8, t13, t14, t15, t16, seen1

    out = []
    out.append(run())
    x2 = small_values((3, 3, 6, 6), 55, device)
    x6 = small_values((6, 6), 89, device, torch.int32).mT.contiguous().mT
    x8 = small_values((2, 12, 6), 64, device)
    x11 = small_values((12, 12), 98, device)
    out.append(run())
    return out
