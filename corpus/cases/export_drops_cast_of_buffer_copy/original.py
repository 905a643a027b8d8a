import torch
import torch.nn.functional as F
from torch import nn

FUZZ = {"winner": 2, "route": "export", "saved": False, "decompositions": "functional"}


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
        self.weight = nn.Parameter(torch.zeros(3))
        self.register_buffer("state", torch.zeros((3,)))

    def forward(self, v):
        self.state = self.state.roll(1, 0)
        v = v + self.state.mean(0)
        return v + self.state


def scenario(compile, device):
    x2 = small_values((6, 8), 78, device)
    layer1 = with_weights(nn.BatchNorm1d(8), 77, device).eval().requires_grad_(False)
    x3 = small_values((8,), 2, device)
    layer2 = with_weights(nn.Linear(6, 4), 88, device).requires_grad_(False)
    x4 = small_values((4,), 21, device)
    layer3 = with_weights(Block1(), 17, device).eval().requires_grad_(False)

    def fn(x2, x3, x4):
        with torch.autocast(x2.device.type, torch.bfloat16):
            with torch.autocast(x2.device.type, enabled=False):
                full = layer1(x2)
            t1, t2 = full, (x2 @ x3).float()
        with torch.autocast(t2.device.type, torch.bfloat16):
            t3 = F.rms_norm(layer2(t2), (4,), weight=x4, eps=1e-6).float()
        t4 = x3.narrow(0, 6, 1)
        t5, t6 = t3.split([1, 3], -1)
        torch._dynamo.graph_break()
        t7 = layer3(t6)
        return t1, t4, t5, t7

    f = compile(fn, dynamic=True)

    def run():
        t1, t4, t5, t7 = f(x2, x3, x4)
        seen1 = [kept.clone() for kept in layer1.state_dict().values()]
        seen2 = [kept.clone() for kept in layer3.state_dict().values()]
        seen3 = [x2, x3]
        return t1, t4, t5, t7, seen1, seen2, seen3

    out = []
    out.append(run())
    x2 = small_values((6, 8), 79, device)
    out.append(run())
    return out
