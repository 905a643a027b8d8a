import torch
from torch import nn

FUZZ = {"winner": 4, "route": "export", "strict": True, "saved": False, "decompositions": "none"}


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
        self.weight = nn.Parameter(torch.zeros(4))
        self.register_buffer("state", torch.zeros((4, 5, 4)))

    def forward(self, v):
        self.state.data = self.state.data + v.detach()
        v = v * self.state.clone()
        v = v - self.state
        if self.training:
            self.state.add_(v.detach(), alpha=0.25)
        return v + self.state


@torch.library.custom_op("case::operator1", mutates_args=["vs"])
def operator1(vs: list[torch.Tensor]) -> None:
    vs[0].add_(vs[1].mul_(2))


def make1():
    layer = nn.Linear(4, 4)
    nn.utils.parametrize.register_parametrization(layer, "weight", nn.Tanh())
    return layer


def scenario(compile, device):
    x2 = small_values((4, 5, 4), 8, device, torch.float16)
    layer1 = with_weights(Block1(), 99, device, torch.float16).eval().requires_grad_(False)
    x3 = small_values((4, 4), 75, device, torch.float16)
    x4 = x3[1:3]
    x5 = small_values((), 26, device, torch.float16)
    x6 = torch.tensor([1], device=device)
    layer2 = with_weights(make1(), 89, device, torch.float16).requires_grad_(False)
    x7 = small_values((1, 5), 51, device, torch.float16)
    x8 = small_values((4, 6), 60, device, torch.bfloat16)
    x9 = small_values((2, 6, 6), 19, device, torch.bfloat16)

    def fn(x2, x3, x4, x5, x6, x7, x8, x9):
        t1 = layer1(x2)
        t1.narrow(0, -3, 3)[:, :-2:2] += -0.5
        t2 = x4 + x3.sum()
        operator1([x4[:1], x4[-1:]])
        t3 = x3 * x5
        t2.transpose(0, -1)[..., -2] = 3
        x3.permute((1, 0))[x6] = -2
        t4, t5 = t3.chunk(2, 0)
        t6 = t5.amax(1, keepdim=True)
        t7 = layer2(t2)
        x7.zero_()
        x3.diagonal(-2, -1, 0).copy_(x3.diagonal(-2, -1, 0).cumsum(-1))
        t8 = torch.pow(x8, 3)
        t9 = x9 ** 2
        t10 = x9.clamp(-1.5, 2)
        t11 = t8.sum((1, 0))
        return t1, t2, t3, t4, t6, t7, t8, t9, t10, t11

    f = compile(fn)

    def run():
        t1, t2, t3, t4, t6, t7, t8, t9, t10, t11 = f(x2, x3, x4, x5, x6, x7, x8, x9)
        seen1 = [kept.clone() for kept in layer1.state_dict().values()]
        seen2 = x3
        seen3 = x7
        seen4 = [x2, x4, x5]
        return t1, t2, t3, t4, t6, t7, seen1, seen2, seen3, seen4, t8, t9, t10, t11

    out = []
    out.append(run())
    x2 = small_values((4, 5, 4), 9, device, torch.float16)
    x3 = small_values((4, 4), 76, device, torch.float16)
    x4 = x3[1:3]
    x7 = small_values((1, 5), 52, device, torch.float16)
    x8 = small_values((4, 6), 61, device, torch.bfloat16)
    x9 = small_values((2, 6, 6), 20, device, torch.bfloat16)
    out.append(run())
    return out
