import torch
import torch.nn.functional as F
from torch import nn

FUZZ = {"winner": 4}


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
    x2 = small_values((3, 300, 3), 26, device).mT.contiguous().mT
    x3 = small_values((3, 300, 3), 40, device)
    x4 = small_values((3, 3), 86, device)
    x5 = small_values((300, 3), 19, device)
    x6 = (small_values((3,), 69, device, torch.int64) % 3)
    x7 = small_values((300, 3), 42, device).repeat_interleave(2, -1)[..., ::2]
    x8 = (small_values((3, 4, 3), 22, device, torch.int64) * 19 % 300).mT.contiguous().mT
    x9 = small_values((3, 3, 8, 8), 65, device)
    x10 = (small_values((3, 3, 3, 1), 70, device) / 2).contiguous(memory_format=torch.channels_last)
    x11 = small_values((300, 3), 90, device, torch.bfloat16)
    x12 = small_values((3, 3), 58, device)
    layer1 = with_weights(nn.Linear(3, 4), 53, device).requires_grad_(False)
    x13 = small_values((2, 3, 300), 31, device)
    x14 = small_values((300, 4), 84, device, torch.bfloat16)
    torch._inductor.config.freezing = True

    def fn(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14):
        t1 = x2 * x3
        t2 = x5 + t1 @ x4
        old = x5
        t3 = old.index_add(1, x6, x7) - old.flip(0) * 2
        t4 = torch.full(t2.shape, 2, dtype=t2.dtype, device=t2.device).scatter(1, x8.narrow(1, 0, 1), -4) * t2
        t5 = torch.cat([x2, x2[:0]]) * 2
        t6 = F.conv2d(x9, x10, padding=(0, 1))
        parts = torch.split((x11 * 2), [1, 2], -1)
        t7 = torch.cat([*parts, parts[0]], -1) + 1
        t8 = layer1(x12) + 2
        t9 = torch.transpose(t6, -3, -2).transpose(-3, -1) + 1
        x13[None][..., -36].cumsum_(2)
        t10 = x13.to(torch.float16).to(torch.float64) * 2
        t11 = t7 + x14
        return t3, t4, t5, t8, t9, t10, t11

    f = compile(fn, backend="inductor")

    def run():
        t3, t4, t5, t8, t9, t10, t11 = f(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14)
        seen1 = x13
        seen2 = [x2, x3, x4, x5, x7, x9, x11, x12, x14]
        return t3, t4, t5, t8, t9, t10, t11, seen1, seen2

    out = []
    with torch.no_grad():
        out.append(run())
    x2 = small_values((3, 300, 3), 27, device).mT.contiguous().mT
    x9 = small_values((3, 3, 8, 8), 66, device)
    x11 = small_values((300, 3), 91, device, torch.bfloat16)
    x12 = small_values((3, 3), 59, device)
    x13 = small_values((2, 3, 300), 32, device)
    with torch.no_grad():
        out.append(run())
    return out
