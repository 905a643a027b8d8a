import torch
from torch.nn.attention.flex_attention import flex_attention


def values(*shape, seed, device):
    generator = torch.Generator().manual_seed(seed)
    return (torch.randint(-8, 9, shape, generator=generator) / 4).to(device)


def scenario(compile, device):
    def alibi(score, b, h, row, col):
        return score + (col - row) / 4

    def fn(q, k, v):
        return flex_attention(q, k, v, alibi, kernel_options={"PRESCALE_QK": True})

    q, k, v = (values(1, 1, 16, 16, seed=n, device=device) for n in range(3))
    return compile(fn)(q, k, v)
