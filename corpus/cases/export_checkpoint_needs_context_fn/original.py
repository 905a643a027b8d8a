import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.checkpoint import checkpoint

FUZZ = {"winner": 5, "route": "export", "strict": True, "decompositions": "functional"}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    generator = torch.Generator().manual_seed(seed)
    values = torch.randint(-8, 9, shape, generator=generator, device="cpu")
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


class Block1(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.first = nn.Parameter(torch.randn(1, 1, width))
        self.before = nn.LayerNorm(width)
        self.project = nn.Linear(width, 3 * width)
        self.up, self.down = nn.Linear(width, 2 * width), nn.Linear(2 * width, width)
        self.after = nn.LayerNorm(width)

    def forward(self, x):
        x = torch.cat([self.first.expand(len(x), -1, -1), x], 1)
        x = self.before(x)
        q, k, v = self.project(x).unflatten(-1, (3, 3, -1)).permute(2, 0, 3, 1, 4)
        x = x + F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2)
        x = x + self.down(checkpoint(self.up, x.tanh(), use_reentrant=False).tanh())
        x = self.after(x)
        return x


def scenario(compile, device):
    torch.manual_seed(0)
    model1 = nn.Sequential(Block1(48)).to(device)
    x2 = small_values((4, 16, 48), 0, device) / 4

    def fn(x2):
        t1 = model1(x2)[:, 0]
        t2 = t1[:2, :8].detach().tanh()
        return t1, t2

    f = compile(fn, dynamic=True)

    def run():
        t1, t2 = f(x2)
        seen1 = x2[:8]
        return t1, seen1, t2

    out = []
    out.append(run())
    x2 = small_values((3, 16, 48), 1, device) / 4
    out.append(run())
    x2 = small_values((3, 33, 48), 2, device) / 4
    out.append(run())
    return out
