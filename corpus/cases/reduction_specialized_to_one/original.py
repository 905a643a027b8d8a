import torch
import torch.nn.functional as F
from torch.nn.attention.flex_attention import create_block_mask
from torch.nn.attention.flex_attention import flex_attention

FUZZ = {"winner": 1}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    generator = torch.Generator().manual_seed(seed)
    values = torch.randint(-8, 9, shape, generator=generator, device="cpu")
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def mask_mod1(b, h, row, col):
    return (((row >> 2) % 32) == ((col >> 2) % 32))


def scenario(compile, device):
    q1 = small_values((1, 2, 128, 16), 20, device, torch.bfloat16).div(2).transpose(1, 2).contiguous().transpose(1, 2)
    key1 = small_values((1, 2, 128, 16), 2, device, torch.bfloat16).div(2)
    value1 = small_values((1, 2, 128, 16), 22, device, torch.bfloat16).div(2)
    bias1 = small_values((2, 128), 28, device, torch.bfloat16).div(4).mT.contiguous().mT
    bias2 = small_values((2, 6), 69, device).div(4)

    def score_mod1(score, b, h, row, col):
        score = F.silu(score)
        score = score + bias1[h, row]
        score = score + bias2[h, ((col & 21) >> 2)]
        return torch.where((row >= col), score, -float("inf"))

    length1 = 128
    x2 = small_values((), 99, device)
    x3 = small_values((), 69, device, torch.float64)
    x4 = small_values((9, 9), 95, device)
    x5 = small_values((3, 9, 3, 1), 19, device)
    x6 = small_values((9,), 43, device)
    x7 = small_values((9,), 44, device)
    x8 = small_values((3, 5, 3, 1), 51, device)

    def fn(q1, key1, value1, length1, x2, x3, x4, x5, x6, x7, x8):
        mask1 = create_block_mask(mask_mod1, None, None, q1.shape[2], length1, device=device, BLOCK_SIZE=(128, 256))
        out1, more1 = flex_attention(q1, key1.roll(1, -1), value1, score_mod1, block_mask=mask1, kernel_options={"num_stages": 2, "num_warps": 8}, return_lse=True)
        lse1 = more1.clamp(min=-99)
        t1 = x2.minimum(x3)
        t2 = torch.where(t1 <= 1, t1, -1.5)
        t3 = x4.flatten(-2)
        t4 = t3[None]
        t5 = t4[..., -49:69:2]
        t6 = torch.abs(x5)
        t7 = F.batch_norm(t6, None, None, weight=x6, bias=x7, training=True, eps=2.0)
        t8 = torch.cat([t7.flip(-3), x8, t7], -3)
        return out1, lse1, t1, t2, t3, t4, t5, t6, t8

    f = compile(fn, backend="inductor", dynamic=True)
    out = []
    out.append(f(q1, key1, value1, length1, x2, x3, x4, x5, x6, x7, x8))
    x2 = small_values((), 100, device)
    x4 = small_values((9, 9), 96, device)
    x5 = small_values((3, 9, 3, 1), 20, device)
    out.append(f(q1, key1, value1, length1, x2, x3, x4, x5, x6, x7, x8))
    return out
