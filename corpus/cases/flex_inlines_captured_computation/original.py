import torch
from torch.nn.attention.flex_attention import flex_attention

FUZZ = {"winner": 1}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    generator = torch.Generator().manual_seed(seed)
    values = torch.randint(-8, 9, shape, generator=generator, device="cpu")
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def scenario(compile, device):
    x2 = small_values((4, 4), 66, device, torch.float16)
    q1 = small_values((2, 2, 256, 16), 19, device).div(2)
    key1 = small_values((2, 1, 256, 16), 24, device).div(2)
    value1 = small_values((2, 1, 256, 48), 59, device).div(2).mT.contiguous().mT
    bias1 = small_values((256,), 79, device).div(4)

    def fn(x2, q1, key1, value1):
        t1 = x2.mean(1)
        bias2 = t1.flatten().sin()
        def score_mod1(score, b, h, row, col):
            score = score + bias1[row]
            score = score + (row + col) / 510 * torch.exp2(-h - 1.0)
            return score + bias2[(row + col) % bias2.shape[0]]
        out1 = flex_attention(q1, key1 * 0.5, value1, score_mod1, enable_gqa=True)
        return out1

    f = compile(fn, backend="inductor")
    out = []
    out.append(f(x2, q1, key1, value1))
    x2 = small_values((4, 4), 67, device, torch.float16)
    out.append(f(x2, q1, key1, value1))
    return out
