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
    return ((row.abs() - 17).abs() == (col.abs() - 17).abs()) & ((row + col) <= 196)


def scenario(compile, device):
    q1 = small_values((1, 2, 90, 16), 61, device).div(2).transpose(1, 2).contiguous().transpose(1, 2)
    key1 = small_values((1, 1, 256, 16), 24, device).div(2).contiguous(memory_format=torch.channels_last)
    value1 = small_values((1, 1, 256, 32), 9, device).div(2).transpose(1, 2).contiguous().transpose(1, 2)
    bias1 = small_values((2, 256), 7, device).div(4)
    k1 = torch.tensor(3, device=device)

    def score_mod1(score, b, h, row, col):
        score = score + bias1[h, (col - row).abs()]
        return torch.where((((row.abs() - k1) % 2) == ((col.abs() - k1) % 2)), score, -score)

    mask1 = create_block_mask(mask_mod1, None, 2, 90, 256, device=device, BLOCK_SIZE=(128, 256))
    x2 = small_values((2, 2, 2, 8), 48, device, torch.float16)
    x3 = (small_values((2, 1, 2, 2), 56, device, torch.float16) / 2)
    x4 = (small_values((2,), 14, device, torch.float16) + 0.0625)
    x5 = (small_values((5,), 91, device, torch.int64) % 2)
    x6 = small_values((1, 5, 2, 8), 31, device, torch.float16)

    def fn(q1, key1, value1, k1, mask1, x2, x3, x4, x5, x6):
        out1 = flex_attention(q1, key1, value1, score_mod1, block_mask=mask1, enable_gqa=True)
        out2 = out1.transpose(1, 2).flatten(2)
        t1 = out1[0, 0, -1, :8].detach().float().clone()
        t2 = F.pad(t1, (0, 3), value=2)
        t3 = F.conv2d(x2, x3, x4, stride=(2, 1), padding=(1, 0), groups=2)
        t4, t5, t6 = x2.tensor_split(torch.tensor([1, 2], device="cpu"), 0)
        t7 = t5.index_add(1, x5, x6, alpha=3)
        t8 = torch.movedim(t7, -1, -3)
        t9 = torch.as_strided(x6, (3, 2), (4, 1))
        return out2, t2, t3, t4, t6, t8, t9

    f = compile(fn, backend="inductor", dynamic=True)
    out = []
    out.append(f(q1, key1, value1, k1, mask1, x2, x3, x4, x5, x6))
    k1 = torch.tensor(5, device=device)
    x2 = small_values((2, 2, 2, 8), 49, device, torch.float16)
    x5 = (small_values((5,), 92, device, torch.int64) % 2)
    out.append(f(q1, key1, value1, k1, mask1, x2, x3, x4, x5, x6))
    return out
