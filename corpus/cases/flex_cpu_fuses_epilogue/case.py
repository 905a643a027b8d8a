import torch
from torch.nn.attention.flex_attention import flex_attention


def scenario(compile, device):
    def fn(q, k, v):
        return flex_attention(q, k, v) + q

    q, k, v = (torch.full((1, 1, 8, 16), n / 4, device=device) for n in range(3))
    return compile(fn)(q, k, v)
