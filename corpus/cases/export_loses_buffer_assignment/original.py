import torch
import torch.nn.functional as F
from torch import nn

FUZZ = {"winner": 0, "route": "export", "decompositions": "none"}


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
        self.weight = nn.Parameter(torch.zeros(300))
        self.register_buffer("state", torch.zeros((3, 300)))

    def forward(self, v):
        self.state = self.state * 0.5 + v.detach()
        v = v + self.state.mean(0)
        v = (v * self.state.flip(-1)).tanh()
        self.state[0] = v.detach().sum() / 8
        return v


def scenario(compile, device):
    x2 = small_values((2, 3, 2), 84, device, torch.float64)
    x3 = small_values((2, 3, 2), 7, device, torch.float64)
    x4 = (small_values((6, 2, 1, 1), 23, device, torch.float64) / 2)
    x5 = (small_values((6,), 99, device, torch.float64) + 0.0625)
    x6 = (small_values((6,), 15, device, torch.int64) % 6)
    x7 = small_values((300,), 75, device, torch.float64).tile(2).chunk(2, -1)[-1]
    x8 = small_values((6, 2, 1, 1), 71, device, torch.float64)
    x9 = small_values((3, 300), 31, device).mT.contiguous().mT
    x10 = small_values((5,), 43, device).repeat_interleave(2, -1)[..., ::2]
    layer1 = with_weights(Block1(), 80, device).requires_grad_(False)
    x11 = small_values((3, 300), 89, device)
    x12 = (small_values((3, 300), 75, device).gt(0) * 2.0 - 1).to(torch.float32)
    x13 = (small_values((6,), 65, device, torch.int64) % 3)

    def fn(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13):
        t1 = torch.einsum("...ik,...jk->...ij", x2, x3)
        t2 = x2.reshape((6, 2, 1, 1))
        t3 = t2.repeat_interleave(3, 1)
        t4 = F.interpolate(t1, size=(8,), mode="nearest")
        t5 = F.conv2d(t3, x4, x5, padding=1, dilation=(2,), groups=3)
        t6 = torch.roll(t5, 3)
        t7 = t6.index_add(-4, x6, t5, alpha=-1)
        t8 = t1 * t1.shape[-1] + t1.dim()
        t9 = torch.rsub(t8, 0.5, alpha=2)
        t10 = torch.mean(x7)
        t11 = F.pad(t7, (-1, -1, -1, -1), value=0.5)
        t12 = torch.exp(t3)
        t13 = torch.stack([t2, x8], 2)
        x9.narrow(0, 2, 1).split([125, 129, 46], 1)[0].zero_()
        t14 = t12.max(1, keepdim=True).values
        t15 = (x9 * 0.37 + 0.0013).round(decimals=2)
        t16 = torch.masked.normalize(x10, 0, 0)
        t17 = layer1(t15)
        t18 = F.fold(F.unfold(t7, (3, 3), padding=(1, 0), stride=(2, 1)), t7.shape[2:], (3, 3), padding=(1, 0), stride=(2, 1))
        t19 = torch.var(t15, -1, correction=0.5)
        t20 = (t4 * 1.5).round()
        t21 = F.margin_ranking_loss(t17, x11, x12, 1.25, reduction="none")
        t22 = F.embedding(x13, t21, padding_idx=0)
        t23 = x7 * t10
        t24 = torch.clamp(t22, max=2.5)
        t25 = torch.special.entr((t21 / 8) + 1)
        t26 = t17.mT
        return t4, t7, t9, t11, t12, t13, t14, t15, t16, t18, t19, t20, t23, t24, t25, t26

    f = compile(fn, dynamic=True)

    def run():
        t4, t7, t9, t11, t12, t13, t14, t15, t16, t18, t19, t20, t23, t24, t25, t26 = f(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13)
        seen1 = x9
        seen2 = [kept.clone() for kept in layer1.state_dict().values()]
        seen3 = [x2, x3, x7, x8, x10, x11]
        return t4, t7, t9, t11, t12, t13, t14, t15, t16, t18, t19, t20, t23, t24, t25, t26, seen1, seen2, seen3

    out = []
    out.append(run())
    x2 = small_values((2, 3, 2), 85, device, torch.float64)
    x7 = small_values((300,), 76, device, torch.float64).tile(2).chunk(2, -1)[-1]
    x9 = small_values((3, 300), 32, device).mT.contiguous().mT
    out.append(run())
    x2 = small_values((2, 3, 2), 86, device, torch.float64)
    x7 = small_values((300,), 77, device, torch.float64).tile(2).chunk(2, -1)[-1]
    x9 = small_values((3, 300), 33, device).mT.contiguous().mT
    out.append(run())
    return out
