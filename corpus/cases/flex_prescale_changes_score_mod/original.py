import torch
import torch.nn.functional as F
from torch.nn.attention.flex_attention import flex_attention

FUZZ = {"winner": 1}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    generator = torch.Generator().manual_seed(seed)
    values = torch.randint(-8, 9, shape, generator=generator, device="cpu")
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def scenario(compile, device):
    q1 = small_values((2, 2, 128, 32), 35, device).div(2)
    kv1 = small_values((2, 2, 256, 64), 31, device).div(2)

    def score_mod1(score, b, h, row, col):
        score = F.softplus(score)
        return score + (row + col) / 382 * torch.exp2(-h - 1.0)

    def fn(q1, kv1):
        out1 = flex_attention(q1, kv1[..., :32], kv1[..., 32:], score_mod1, scale=-0.25, kernel_options={"PRESCALE_QK": True})
        return out1

    f = compile(fn, backend="inductor", fullgraph=True)
    out = []
    out.append(f(q1, kv1))
    out.append(f(q1, kv1))
    out.append(f(q1, kv1))
    return out
