import torch
from torch import nn

FUZZ = {"winner": 5, "route": "export", "saved": False}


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


def make1():
    layer = nn.Linear(5, 5, bias=False)
    nn.utils.parametrizations.spectral_norm(layer)
    return layer


def scenario(compile, device):
    x2 = small_values((33, 5), 17, device, torch.int64)
    x3 = (small_values((5,), 40, device, torch.int64) * 3 % 33)
    x4 = (small_values((5,), 50, device, torch.int64) % 10 - 5).repeat_interleave(2, -1)[..., ::2]
    x5 = small_values((), 69, device, torch.int64)
    x6 = small_values((33, 1), 93, device)
    x7 = x6[4:33:2]
    x8 = torch.tensor([11, 1, 8, 9], device=device)
    x9 = small_values((4, 1), 23, device)
    x10 = small_values((33, 5), 87, device).tile(2).chunk(2, -1)[-1]
    x11 = small_values((5, 33), 17, device)
    x12 = x11[:-1]
    layer1 = with_weights(make1(), 7, device).requires_grad_(False)

    def fn(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12):
        t1 = x2.index_put([x3, x4], x5, accumulate=True)
        t2 = x7 + x6.sum()
        x7[x8] = x9
        t3 = x6 * x10
        t4 = x12 + x11.sum()
        t5 = torch.clone(x12)
        t6 = x11 * 2.5
        t7 = layer1(x10)
        return t1, t2, t3, t4, t5, t6, t7

    f = compile(fn, dynamic=True)

    def run():
        t1, t2, t3, t4, t5, t6, t7 = f(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12)
        seen1 = x6
        seen2 = [kept.clone() for kept in layer1.state_dict().values()]
        seen3 = [x2, x5, x7, x9, x10, x11, x12]
        return t1, t2, t3, t4, t5, t6, t7, seen1, seen2, seen3

    out = []
    out.append(run())
    x2 = small_values((33, 5), 18, device, torch.int64)
    x6 = small_values((33, 1), 94, device)
    x7 = x6[4:33:2]
    x11 = small_values((5, 33), 18, device)
    x12 = x11[:-1].clone()
    out.append(run())
    x2 = small_values((33, 5), 19, device, torch.int64)
    x6 = small_values((33, 1), 95, device)
    x7 = x6[4:33:2]
    x11 = small_values((5, 33), 19, device)
    x12 = x11[1:]
    out.append(run())
    return out
