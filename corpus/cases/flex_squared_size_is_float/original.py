import torch
import torch.nn.functional as F
from torch.nn.attention.flex_attention import AuxRequest
from torch.nn.attention.flex_attention import create_block_mask
from torch.nn.attention.flex_attention import flex_attention

FUZZ = {"winner": 0}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    generator = torch.Generator().manual_seed(seed)
    values = torch.randint(-8, 9, shape, generator=generator, device="cpu")
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def scenario(compile, device):
    x2 = small_values((3, 9, 3), 52, device)
    q1 = small_values((2, 2, 256, 16), 97, device, torch.float16).div(2)
    key1 = small_values((2, 1, 256, 16), 82, device, torch.float16).div(2)
    value1 = small_values((2, 1, 256, 16), 54, device, torch.float16).div(2).tile(2).chunk(2, -1)[-1]
    lengths1 = torch.tensor([80, 160], device=device)
    k1 = torch.tensor(3, device=device)

    def mask_mod1(b, h, row, col):
        return (((col - row) + k1).abs() != 231) | (((row + col) // 50) >= 5) | (((row - col) // 16) < 0)

    mask1 = create_block_mask(mask_mod1, None, None, 256, 256, device=device)

    def fn(x2, q1, key1, value1, k1, mask1):
        t1 = F.hardswish(x2)
        bias1 = t1.flatten().sin()
        def score_mod1(score, b, h, row, col):
            score = score + ((col - row) + 17) / 338 * torch.exp2(-h - 1.0)
            score = score + bias1[(row + col) % bias1.shape[0]]
            return torch.where((col < lengths1[b]), score, -float("inf"))
        out1, more1 = flex_attention(q1, key1, value1, score_mod1, block_mask=mask1, enable_gqa=True, return_aux=AuxRequest(lse=True))
        lse1 = more1.lse.clamp(min=-99)
        return out1, lse1

    f = compile(fn, backend="inductor", dynamic=True, options={"max_autotune": True})
    out = []
    out.append(f(x2, q1, key1, value1, k1, mask1))
    x2 = small_values((3, 9, 3), 53, device)
    key1 = small_values((2, 1, 320, 16), 82, device, torch.float16).div(2)
    value1 = small_values((2, 1, 320, 16), 54, device, torch.float16).div(2).tile(2).chunk(2, -1)[-1]
    k1 = torch.tensor(5, device=device)
    mask1 = create_block_mask(mask_mod1, None, None, 256, 320, device=device)
    out.append(f(x2, q1, key1, value1, k1, mask1))
    return out
