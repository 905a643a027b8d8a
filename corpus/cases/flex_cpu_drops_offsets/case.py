import torch
from torch.nn.attention.flex_attention import flex_attention


def values(*shape, seed, device):
    generator = torch.Generator().manual_seed(seed)
    return (torch.randint(-8, 9, shape, generator=generator) / 4).to(device)


def scenario(compile, device):
    def fn(q, key_cache, v):
        return flex_attention(q, key_cache[1], v)

    q, v = (values(1, 1, 8, 16, seed=n, device=device) for n in range(2))
    return compile(fn)(q, values(2, 1, 1, 8, 16, seed=2, device=device), v)
