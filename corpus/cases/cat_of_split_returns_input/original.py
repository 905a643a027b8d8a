import torch
import torch.nn.functional as F
from torch import nn

FUZZ = {"winner": 1}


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
    x2 = small_values((3, 67), 1, device).repeat_interleave(2, -1)[..., ::2]
    layer1 = with_weights(nn.Linear(67, 4), 99, device).eval().requires_grad_(False)
    layer2 = with_weights(nn.BatchNorm1d(4, eps=0.5), 71, device).eval().requires_grad_(False)
    x3 = small_values((67, 4), 2, device)
    x4 = small_values((1, 67, 6), 40, device)
    layer3 = with_weights(nn.TransformerEncoderLayer(6, 1, 8, 0.0, 'relu', batch_first=False, norm_first=True), 38, device).requires_grad_(False)
    x5 = small_values((3, 6, 6, 3), 36, device)
    x6 = (small_values((3, 6, 6, 3), 35, device, torch.float64) / 4)
    x7 = small_values((3, 6, 6, 3), 10, device, torch.float64)

    def fn(x2, x3, x4, x5, x6, x7):
        t1 = layer2(layer1(x2))
        t2 = t1 * -1
        t3 = x2 @ x3 + -2
        parts = torch.split(t2, [2, 1, 1], 1)
        t4 = torch.cat(parts[1:], -1)
        t5 = t4[..., ::2]
        t6 = layer3(x4)
        scores = (x5 / 2).to(torch.float64).permute(0, 2, 1, 3) @ x6.permute(0, 2, 1, 3).transpose(-2, -1) / 3.0
        weights = F.dropout(scores.softmax(-2).type_as(scores), 0.0)
        t7 = weights @ x7.permute(0, 2, 1, 3)
        return t2, t3, t4, t5, t6, t7

    f = compile(fn, backend="inductor", fullgraph=True, options={"efficient_conv_bn_eval_fx_passes": True, "pre_grad_fusion_options": {"normalization_pass": {}, "remove_split_with_size_one_pass": {}, "merge_splits_pass": {}, "mutate_cat_pass": {}, "split_cat_pass": {}, "unbind_stack_pass": {}, "merge_stack_tahn_unbind_pass": {}, "split_cat_to_slices_pass": {}, "unbind_cat_to_view_pass": {}, "split_stack_to_cats_pass": {}, "move_reshape_out_of_split_stack_pass": {}}})

    def run():
        t2, t3, t4, t5, t6, t7 = f(x2, x3, x4, x5, x6, x7)
        seen1 = [buffer.clone() for buffer in layer2.buffers()]
        seen2 = [x2, x3, x4, x5]
        return t2, t3, t4, t5, t6, t7, seen1, seen2

    out = []
    out.append(run())
    x2 = small_values((3, 67), 2, device).repeat_interleave(2, -1)[..., ::2]
    x4 = small_values((1, 67, 6), 41, device)
    x5 = small_values((3, 6, 6, 3), 37, device)
    out.append(run())
    return out
