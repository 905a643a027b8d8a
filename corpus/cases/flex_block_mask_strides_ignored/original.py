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
    return torch.tanh(score / 2.0) * 2.0


def scenario(compile, device):
    q1 = small_values((2, 2, 130, 64), 63, device, torch.bfloat16).div(2)
    kv1 = small_values((2, 2, 130, 128), 23, device, torch.bfloat16).div(2).transpose(1, 2).contiguous().transpose(1, 2)
    k1 = 1

    def mask_mod1(b, h, row, col):
        return (row.clamp(36, 74) >= col.clamp(36, 74)) & ((row + 3) == (col + 3)) & (row + k1 >= col)

    length1 = 130

    def fn(q1, kv1, k1, length1):
        mask1 = create_block_mask(mask_mod1, q1.shape[0], None, q1.shape[2], length1, device=device, BLOCK_SIZE=256)
        out1, more1 = flex_attention(q1, kv1[..., :64], kv1[..., 64:], score_mod1, block_mask=mask1, scale=0.125, kernel_options={"num_stages": 2, "num_warps": 8}, return_lse=True)
        lse1 = more1.clamp(min=-99)
        return out1, lse1

    f = compile(fn, backend="inductor", fullgraph=True)
    out = []
    out.append(f(q1, kv1, k1, length1))
    k1 = 0
    out.append(f(q1, kv1, k1, length1))
    return out
