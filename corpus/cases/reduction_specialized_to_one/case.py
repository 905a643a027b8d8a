import torch
from torch.nn.attention.flex_attention import create_block_mask, flex_attention


def values(*shape, seed, device):
    generator = torch.Generator().manual_seed(seed)
    return (torch.randint(-8, 9, shape, generator=generator) / 4).to(device)


def scenario(compile, device):
    def causal(b, h, row, col):
        return row >= col

    def fn(q, k, v, length):
        mask = create_block_mask(causal, None, None, q.shape[2], length, device=device, BLOCK_SIZE=(128, 256))
        return flex_attention(q, k, v, block_mask=mask)

    q, k, v = (values(1, 1, 128, 16, seed=n, device=device) for n in range(3))
    return compile(fn, dynamic=True)(q, k, v, 128)
