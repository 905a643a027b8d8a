import torch
import torch.nn.functional as F
from torch import nn

FUZZ = {"winner": 5, "route": "export", "decompositions": "functional"}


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
    x2 = small_values((3, 3, 7, 1), 30, device)
    x3 = (small_values((3, 3, 7, 1), 67, device, torch.bfloat16) / 4)
    x4 = small_values((3, 3, 7, 1), 63, device, torch.bfloat16)
    x5 = (small_values((3, 1, 3, 3), 51, device, torch.bfloat16) / 2)
    x6 = small_values((2, 2, 7), 61, device)
    x7 = (small_values((2, 2, 1), 39, device) / 2)
    x8 = (small_values((2,), 3, device) + 0.0625)
    x9 = small_values((2, 2, 1), 21, device)
    x10 = small_values((6, 8, 6), 55, device)
    layer1 = with_weights(nn.RMSNorm(6, eps=1e-6), 96, device).eval().requires_grad_(False)
    x11 = small_values((6, 8), 44, device).mT.contiguous().mT
    layer2 = with_weights(nn.Linear(8, 4), 69, device).requires_grad_(False)
    layer3 = with_weights(nn.BatchNorm1d(4, eps=0.5), 92, device).eval().requires_grad_(False)
    x12 = small_values((4, 4), 60, device)
    x13 = small_values((2, 6, 4), 23, device)
    x14 = small_values((4, 3), 69, device)
    x15 = small_values((2, 6, 8, 6), 18, device)
    x16 = (small_values((4, 3, 1, 1), 61, device) / 2)
    x17 = (small_values((4,), 1, device) + 0.0625)

    def fn(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15, x16, x17):
        scores = ((x2 / 2).to(torch.bfloat16).permute(0, 2, 1, 3) / 2.0) @ x3.permute(0, 2, 1, 3).transpose(-2, -1)
        weights = (scores + x5).softmax(-1).type_as(scores)
        t1 = weights @ x4.permute(0, 2, 1, 3)
        t2 = F.conv_transpose1d(x6, x7, x8, stride=(2,), dilation=(2,))
        t2[::3].detach().add_(-1)
        t3 = t2 - x9
        t4 = layer1(x10)
        t5 = layer3(layer2(x11))
        t6 = (t5 @ x12 + x13).relu()
        t7 = t5.t()
        t8, t9 = [part * 2 for part in torch.cat([t7, x14], 1).split([6, 3], 1)]
        t10 = F.conv2d(x15, x16, x17, stride=(3, 1), padding=2, groups=2)
        t11 = torch.roll(t9, 3, -1) * 2
        t12 = torch.amin(t5, 0) - t5.min()
        return t1, t2, t3, t4, t6, t8, t10, t11, t12

    f = compile(fn, dynamic=True)

    def run():
        t1, t2, t3, t4, t6, t8, t10, t11, t12 = f(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15, x16, x17)
        seen1 = [kept.clone() for kept in layer1.state_dict().values()]
        seen2 = [kept.clone() for kept in layer3.state_dict().values()]
        seen3 = [x2, x6, x9, x10, x11, x12, x13, x14, x15]
        return t1, t2, t3, t4, t6, t8, t10, t11, t12, seen1, seen2, seen3

    out = []
    out.append(run())
    x2 = small_values((3, 3, 7, 1), 31, device)
    x6 = small_values((2, 2, 7), 62, device)
    x10 = small_values((6, 8, 6), 56, device)
    x11 = small_values((6, 8), 45, device).mT.contiguous().mT
    x15 = small_values((2, 6, 8, 6), 19, device)
    out.append(run())
    x2 = small_values((3, 3, 7, 1), 32, device)
    x6 = small_values((2, 2, 7), 63, device)
    x10 = small_values((6, 8, 6), 57, device)
    x11 = small_values((6, 8), 46, device).mT.contiguous().mT
    x15 = small_values((2, 6, 8, 6), 20, device)
    out.append(run())
    return out
