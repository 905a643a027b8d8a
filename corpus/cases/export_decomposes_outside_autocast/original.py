import torch
import torch.nn.functional as F
from torch import nn

FUZZ = {"winner": 0, "route": "export", "strict": True, "saved": False, "decompositions": "functional"}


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


class Block1(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(5))
        self.register_buffer("state", torch.zeros((2, 12, 5, 5)))

    def forward(self, v):
        with torch.no_grad():
            self.state.lerp_(v, 0.25)
        v = v * self.state.clone()
        v = (v * self.state.flip(-1)).tanh()
        return v


def scenario(compile, device):
    x2 = small_values((2, 12, 5, 5), 88, device)
    layer1 = with_weights(Block1(), 45, device).eval().requires_grad_(False)
    x3 = small_values((2, 12, 5, 5), 72, device)
    x4 = (small_values((2, 3, 5, 5), 72, device, torch.int64) % 12)
    x5 = small_values((2, 3, 5, 5), 98, device)
    x6 = small_values((5, 5, 16), 9, device)
    x7 = small_values((3, 5), 61, device)
    layer2 = with_weights(nn.Linear(2, 3), 65, device).eval().requires_grad_(False)
    x8 = small_values((9, 2, 2), 46, device)
    x9 = small_values((16, 16), 56, device)

    def fn(x2, x3, x4, x5, x6, x7, x8, x9):
        t1 = layer1(x2) + layer1(x3)
        t2 = torch.scatter_reduce(t1, -3, x4, x5, "sum", include_self=True)
        t3 = x6.pow(4)
        t4 = x5.select(-1, 4)
        t5 = torch.vmap(lambda v: torch.cat([F.hardswish(v), F.hardswish(v).flip(-2), x7], -2).narrow(1, 0, 2), 0, -1)(t4)
        with torch.autocast(t5.device.type, torch.bfloat16):
            with torch.autocast(t5.device.type, enabled=False):
                full = layer2(t5)
            t6, t7 = full, torch.einsum("...ij,...ij->...i", t5, x8).float()
        x9[..., 3:10].diagonal(-1, -1, 0).exp_()
        return t2, t3, t6, t7

    f = compile(fn)

    def run():
        t2, t3, t6, t7 = f(x2, x3, x4, x5, x6, x7, x8, x9)
        seen1 = [kept.clone() for kept in layer1.state_dict().values()]
        seen2 = x9
        seen3 = [x2, x3, x5, x6, x7, x8]
        return t2, t3, t6, t7, seen1, seen2, seen3

    out = []
    out.append(run())
    x2 = small_values((2, 12, 5, 5), 89, device)
    x6 = small_values((5, 5, 16), 10, device)
    x9 = small_values((16, 16), 57, device)
    out.append(run())
    x2 = small_values((2, 12, 5, 5), 90, device)
    x6 = small_values((5, 5, 16), 11, device)
    x9 = small_values((16, 16), 58, device)
    out.append(run())
    return out
