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
    x2 = small_values((9, 6, 9), 3, device)
    x3 = small_values((6, 9), 43, device)
    x4 = small_values((3, 3, 6, 6), 67, device)
    layer1 = with_weights(nn.Conv2d(3, 4, (1, 2), (2, 2), 1), 11, device).eval().requires_grad_(False)
    layer2 = with_weights(nn.BatchNorm2d(4, eps=0.5), 32, device).requires_grad_(False)
    x5 = (small_values((3, 9), 90, device, torch.int64) % 6)
    x6 = (small_values((3, 4, 4, 4), 82, device, torch.float16) / 4)
    x7 = small_values((3, 4, 4, 4), 77, device, torch.float16)
    x8 = small_values((4, 4), 85, device, torch.int64).gt(0).index_fill(-1, torch.tensor(0, device=device), 1)
    x9 = (small_values((4, 2, 3, 3), 77, device, torch.float16) / 2)
    x10 = small_values((6, 9, 9), 89, device)
    x11 = small_values((3, 9), 75, device)
    x12 = small_values((3,), 53, device)
    x13 = (small_values((3, 4, 4, 4), 90, device) / 4)
    x14 = small_values((3, 4, 4, 4), 31, device)
    x15 = small_values((6, 1), 97, device)
    layer3 = with_weights(nn.Conv2d(4, 4, (3, 3), (1, 2), 0), 3, device).eval().requires_grad_(False)

    def fn(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15):
        t1 = x2.amin(-3) - x2.min()
        t2 = torch.bmm(t1[:, None], x3[:, :, None])
        t3 = layer2(layer1(x4))
        old = t1 + 1
        t4 = old.scatter(0, x5, -0.5) - 1 * 2
        t5 = torch.full((1, 4), -0.5, dtype=t4.dtype, device=t4.device).cumsum(-1)
        parts = (t2 * 2).unbind(0)
        t6 = torch.cat(parts[::-1], 0)
        scores = (t3 / 2).to(torch.float16).permute(0, 2, 1, 3) @ x6.permute(0, 2, 1, 3).transpose(-2, -1) / 3.0
        weights = torch.where(x8, scores, scores.new_full((), -math.inf)).float().softmax(-2).type_as(scores)
        t7 = weights @ x7.permute(0, 2, 1, 3)
        t8 = F.conv_transpose2d(t7, x9, stride=(3, 3), output_padding=(1, 0), dilation=(2, 2))
        t9 = F.linear(x10, x11, x12).permute(0, 2, 1)
        t10 = torch.permute(t5, (1, 0))
        t11 = t8.to(torch.float16).to(torch.float32) * 2
        t12 = 1 / (t5.abs() + 1).sqrt()
        t13 = (t12 / 2.0).log_softmax(1)
        scores = (t3 / 2).permute(0, 2, 1, 3) @ x13.permute(0, 2, 1, 3).transpose(-2, -1) / 4.0
        weights = scores.float().softmax(-1).type_as(scores)
        t14 = weights @ x14.permute(0, 2, 1, 3)
        joined = torch.cat([t6, x15], 1)
        t15 = torch.cat([joined, joined[:, 1:2]], 1)
        t16 = layer3(t14)
        return t1, t4, t9, t10, t11, t13, t15, t16

    f = compile(fn, backend="inductor", options={"efficient_conv_bn_eval_fx_passes": True, "pre_grad_fusion_options": {"normalization_pass": {}, "remove_split_with_size_one_pass": {}, "merge_getitem_cat_pass": {}, "merge_splits_pass": {}, "mutate_cat_pass": {}, "split_cat_pass": {}, "unbind_stack_pass": {}, "split_cat_to_slices_pass": {}, "unbind_cat_to_view_pass": {}, "unbind_stack_to_slices_pass": {}}, "permute_fusion": True})

    def run():
        t1, t4, t9, t10, t11, t13, t15, t16 = f(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15)
        seen1 = [buffer.clone() for buffer in layer2.buffers()]
        seen2 = [x2, x3, x4, x10, x15]
        return t1, t4, t9, t10, t11, t13, t15, t16, seen1, seen2

    out = []
    out.append(run())
    x2 = small_values((9, 6, 9), 4, device)
    x4 = small_values((3, 3, 6, 6), 68, device)
    x10 = small_values((6, 9, 9), 90, device)
    out.append(run())
    return out
