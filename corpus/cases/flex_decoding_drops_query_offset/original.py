import torch
from torch.nn.attention.flex_attention import create_block_mask
from torch.nn.attention.flex_attention import flex_attention

FUZZ = {"winner": 1}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    generator = torch.Generator().manual_seed(seed)
    values = torch.randint(-8, 9, shape, generator=generator, device="cpu")
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def scenario(compile, device):
    x2 = small_values((2, 3, 3, 7), 99, device)
    q1 = small_values((1, 2, 90, 24), 79, device, torch.float16).div(2)
    kv1 = small_values((1, 2, 190, 48), 48, device, torch.float16).div(2)
    bias1 = small_values((63,), 17, device).div(4).repeat_interleave(2, -1)[..., ::2]

    def score_mod1(score, b, h, row, col):
        return score + bias1[((row // 3) + h * 32)]

    def mask_mod1(b, h, row, col):
        return (((col - row) // 16) <= 1)

    mask1 = create_block_mask(mask_mod1, None, None, 90, 190, device=device)

    def fn(x2, q1, kv1, bias1, mask1):
        t1 = x2.clone()
        t2, t3, t4 = t1.chunk(3, 2)
        out1 = flex_attention(q1.flip(2), kv1.flip(2)[..., :24], kv1.flip(2)[..., 24:], score_mod1, block_mask=mask1, scale=-0.25)
        return t1, t2, t3, t4, out1

    f = compile(fn, backend="inductor")
    out = []
    out.append(f(x2, q1, kv1, bias1, mask1))
    x2 = small_values((2, 3, 3, 7), 100, device)
    out.append(f(x2, q1, kv1, bias1, mask1))
    x2 = small_values((2, 3, 3, 7), 101, device)
    out.append(f(x2, q1, kv1, bias1, mask1))
    return out
