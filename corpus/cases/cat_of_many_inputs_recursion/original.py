import math

import torch
import torch.nn.functional as F
from torch import nn

FUZZ = {"winner": 4}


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
    x2 = small_values((2, 3, 130, 5), 81, device)
    x3 = (small_values((2, 3, 130, 5), 9, device, torch.float16) / 4)
    x4 = small_values((2, 3, 130, 5), 54, device, torch.float16)
    x5 = small_values((2, 3), 10, device, torch.float16).index_fill(-1, torch.tensor(0, device=device), 1)
    x6 = small_values((130, 5, 1), 53, device)
    layer1 = with_weights(nn.Conv1d(5, 3, (1,), (1,), 0, bias=False), 9, device).eval().requires_grad_(False)
    x7 = small_values((), 16, device)
    x8 = small_values((5, 130), 9, device).movedim(0, -1).contiguous().movedim(-1, 0)
    x9 = small_values((1, 9), 63, device)
    x10 = small_values((2, 130, 3, 5), 72, device, torch.float16)
    x11 = small_values((2, 2, 6, 8), 3, device)
    x12 = (small_values((2, 2, 6, 8), 7, device, torch.float16) / 4)
    x13 = small_values((2, 2, 6, 8), 96, device, torch.float16)
    x14 = small_values((2, 2), 25, device, torch.float16).index_fill(-1, torch.tensor(0, device=device), 1)
    x15 = small_values((5, 130, 3, 2), 84, device)

    def fn(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15):
        scores = (x2 / 2).to(torch.float16).permute(0, 2, 1, 3) @ x3.permute(0, 2, 1, 3).transpose(-2, -1)
        weights = F.dropout(scores.masked_fill((x5 == 0).view(len(x5), 1, 1, -1).expand_as(scores), scores.new_full((), -math.inf)).softmax(-2).type_as(scores), 0.0)
        t1 = weights @ x4.permute(0, 2, 1, 3)
        t2 = layer1(x6)
        t3 = x2 * (x2.square().mean(-3, True) + 0.5).rsqrt() * x7
        parts = x8.unbind(0)
        t4 = torch.stack([piece for part in parts for piece in torch.split(part, 1, 0)], 0) + 1
        t5 = (t3 + 1).reshape(-1).view(t3.shape[::-1]) * 2
        t6 = t4 @ x9 + -3.0
        t7 = torch.flatten(x8, 0, 1)
        t8 = (0 + t1) * x10
        t9 = (t7 / -0.25).log_softmax(0)
        scores = (x11 / 2).to(torch.float16).permute(0, 2, 1, 3) @ x12.permute(0, 2, 1, 3).transpose(-2, -1) / 3.0
        weights = scores.masked_fill((x14 == 0).view(len(x14), 1, 1, -1).expand_as(scores), scores.new_full((), -2.0)).float().softmax(-1).type_as(scores)
        t10 = weights @ x13.permute(0, 2, 1, 3)
        old = t5
        t11 = old.select_scatter(x15.select(-1, 0), -1, -1) - old.flip(0) * 2
        t12 = t9.to(torch.float64).to(torch.float32) * 2
        t13 = x9 - t6
        t14 = t13.t()
        t15 = t14.contiguous()
        t16 = t8.abs()
        return t2, t10, t11, t12, t15, t16

    f = compile(fn, backend="inductor", options={"unroll_reductions_threshold": 1, "pre_grad_fusion_options": {"normalization_pass": {}, "remove_split_with_size_one_pass": {}, "merge_getitem_cat_pass": {}, "merge_splits_pass": {}, "mutate_cat_pass": {}, "split_cat_pass": {}, "unbind_stack_pass": {}, "split_cat_to_slices_pass": {}, "unbind_cat_to_view_pass": {}, "unbind_stack_to_slices_pass": {}, "move_reshape_out_of_split_stack_pass": {}}})

    def run():
        t2, t10, t11, t12, t15, t16 = f(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15)
        seen1 = [x2, x6, x7, x8, x9, x10, x11, x15]
        return t2, t10, t11, t12, t15, t16, seen1

    out = []
    out.append(run())
    x2 = small_values((2, 3, 130, 5), 82, device)
    x6 = small_values((130, 5, 1), 54, device)
    x8 = small_values((5, 130), 10, device).movedim(0, -1).contiguous().movedim(-1, 0)
    x11 = small_values((2, 2, 6, 8), 4, device)
    out.append(run())
    return out
