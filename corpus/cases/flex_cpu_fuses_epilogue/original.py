import torch
from torch.nn.attention.flex_attention import create_block_mask
from torch.nn.attention.flex_attention import flex_attention

FUZZ = {"winner": 0}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    generator = torch.Generator().manual_seed(seed)
    values = torch.randint(-8, 9, shape, generator=generator, device="cpu")
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def score_mod1(score, b, h, row, col):
    return torch.where((torch.div(row, 16, rounding_mode="trunc") == torch.div(col, 16, rounding_mode="trunc")), score, score / 2)


def mask_mod1(b, h, row, col):
    return (row + 1 >= col) | (row >= col) | (row + 1 >= col)


def scenario(compile, device):
    q1 = small_values((1, 2, 257, 64), 54, device, torch.float16).div(2)
    key1 = small_values((1, 2, 257, 64), 52, device, torch.float16).div(2).transpose(1, 2).contiguous().transpose(1, 2)
    value1 = small_values((1, 2, 257, 64), 33, device, torch.float16).div(2)
    mask1 = create_block_mask(mask_mod1, None, None, 257, 257, device=device)
    x2 = small_values((3, 2, 6), 39, device)
    x3 = small_values((), 50, device)

    def fn(q1, key1, value1, mask1, x2, x3):
        out1 = flex_attention(q1, key1, value1, score_mod1, block_mask=mask1)
        out2 = out1.float() + 1
        t1 = x2.permute((0, 2, 1))
        t2 = t1.lerp(x3, 1.5)
        return out2, t2

    f = compile(fn, backend="inductor", dynamic=True, options={"max_autotune": True})
    out = []
    out.append(f(q1, key1, value1, mask1, x2, x3))
    x2 = small_values((3, 2, 6), 40, device)
    out.append(f(q1, key1, value1, mask1, x2, x3))
    x2 = small_values((3, 2, 6), 41, device)
    out.append(f(q1, key1, value1, mask1, x2, x3))
    return out
