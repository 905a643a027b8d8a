import torch
import torch.nn.functional as F
from torch import nn

FUZZ = {"winner": 2, "route": "export", "decompositions": "none"}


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


@torch.library.custom_op("case::operator1", mutates_args=())
def operator1(v: torch.Tensor, w: torch.Tensor, gain: float) -> torch.Tensor:
    return ((F.logsigmoid(v).abs() + 0.25).log10() + w * gain).to(v.dtype).contiguous()


operator1.register_fake(lambda v, w, gain: v.new_empty(v.shape).contiguous())


def make1():
    layer = nn.Linear(8, 8)
    nn.utils.parametrizations.weight_norm(layer)
    return layer


class Block1(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(8))
        self.register_buffer("state", torch.zeros((8, 8)))

    def forward(self, v):
        v = v + self.weight
        self.state = self.state * 0.5 + v.detach()
        return v


def scenario(compile, device):
    x2 = small_values((5, 8, 8), 3, device)
    x3 = small_values((5, 8, 8), 63, device)
    layer1 = with_weights(make1(), 58, device).requires_grad_(False)
    x4 = small_values((8, 8), 28, device)
    layer2 = with_weights(Block1(), 49, device).requires_grad_(False)

    def fn(x2, x3, x4):
        t1 = operator1(x2, x3, -0.5)
        t2 = layer1(t1)
        t3 = torch.vmap(lambda v: ((v / 8) + 1).cumprod(-1).amin((-2, -1), keepdim=True), -1)(t2)
        t4 = layer2(x4)
        t3.permute((1, 0, 2)).split(6, -2)[1].exp_()
        own = x3 * 2
        own.data = own * 2
        early = own.clone()
        own.unsqueeze_(0)
        t5, t6 = own + 1, early
        return t3, t4, t5, t6

    f = compile(fn)

    def run():
        t3, t4, t5, t6 = f(x2, x3, x4)
        seen1 = [kept.clone() for kept in layer2.state_dict().values()]
        seen2 = [x2, x3, x4]
        return t3, t4, t5, t6, seen1, seen2

    out = []
    out.append(run())
    x2 = small_values((5, 8, 8), 4, device)
    x4 = small_values((8, 8), 29, device)
    out.append(run())
    return out
