import torch
import torch.nn.functional as F
from torch import nn

FUZZ = {"winner": 3}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    generator = torch.Generator().manual_seed(seed)
    values = torch.randint(-8, 9, shape, generator=generator, device="cpu")
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def with_weights(layer, seed, device, dtype=torch.float32):
    for number, (name, tensor) in enumerate(layer.state_dict().items()):
        if tensor.is_floating_point():
            values = small_values(tensor.shape, seed + number, "cpu") / 4 + ("bias" in name) / 64
            tensor.copy_(values.abs() + 0.5 if "running_var" in name else values)
    return layer.to(device, dtype)


def scenario(compile, device):
    x2 = small_values((4, 8, 8), 74, device)
    x3 = small_values((8,), 17, device)
    x4 = small_values((8, 8), 78, device)
    layer1 = with_weights(nn.InstanceNorm1d(8, affine=False, track_running_stats=True), 62, device).requires_grad_(False)
    layer2 = with_weights(nn.Linear(8, 4, bias=False), 46, device).eval().requires_grad_(False)
    layer3 = with_weights(nn.Linear(8, 4, bias=False), 97, device).eval().requires_grad_(False)
    x5 = small_values((8, 4), 79, device).repeat_interleave(2, -1)[..., ::2]
    x6 = small_values((7, 8), 65, device, torch.int64)
    layer4 = with_weights(nn.Linear(5, 8, bias=False), 37, device).eval().requires_grad_(False)
    x7 = small_values((4, 2), 25, device)

    def fn(x2, x3, x4, x5, x6, x7):
        t1 = F.linear(x2, x4, x3)
        t2 = layer1(x2)
        t3 = F.pad(t2, (0, 0, 1, -1)) * 2
        t4, t5 = layer2(x4), layer3(x4)
        t6 = t5.diagonal(1, 1, 0)
        old = t3 + 1
        t7 = old.select_scatter(t3.select(-1, 0), -1, -1) - old[:1] * 2
        joined = torch.cat([t4, x5], 1)
        t8 = torch.cat([joined, joined[:, :1]], 1)
        torch._dynamo.graph_break()
        t9 = torch.full((2, 5), 0.5, dtype=t8.dtype, device=t8.device).cumsum(0)
        t10 = torch.transpose(x6, -1, 0)
        t11 = layer4(t9)
        parts = torch.split(x7, [1, 1, 2], -2)
        t12, t13 = torch.cat(parts[1:], -2), parts[0] + 1
        t14 = t9.reshape((5, 2))
        return t1, t5, t6, t7, t10, t11, t12, t13, t14

    f = compile(fn, backend="inductor", options={"pre_grad_fusion_options": {"normalization_pass": {}, "merge_getitem_cat_pass": {}, "merge_splits_pass": {}, "mutate_cat_pass": {}, "split_cat_pass": {}, "unbind_stack_pass": {}, "split_cat_to_slices_pass": {}, "unbind_stack_to_slices_pass": {}}})

    def run():
        t1, t5, t6, t7, t10, t11, t12, t13, t14 = f(x2, x3, x4, x5, x6, x7)
        seen1 = [kept.clone() for kept in layer1.state_dict().values()]
        seen2 = [x2, x4, x5, x6, x7]
        return t1, t5, t6, t7, t10, t11, t12, t13, t14, seen1, seen2

    out = []
    with torch.device(device):
        out.append(run())
    x2 = small_values((4, 8, 8), 75, device)
    x6 = small_values((7, 8), 66, device, torch.int64)
    x7 = small_values((4, 2), 26, device)
    with torch.device(device):
        out.append(run())
    x2 = small_values((4, 8, 8), 76, device)
    x6 = small_values((7, 8), 67, device, torch.int64)
    x7 = small_values((4, 2), 27, device)
    with torch.device(device):
        out.append(run())
    return out
