import torch
from torch.nn.attention.flex_attention import flex_attention


def values(*shape, seed, device):
    generator = torch.Generator().manual_seed(seed)
    return (torch.randint(-8, 9, shape, generator=generator) / 4).to(device)


def scenario(compile, device):
    def fn(q, k, v, grid):
        bias = grid.flatten()

        def biased(score, b, h, row, col):
            return score + bias[col % bias.shape[0]]

        return flex_attention(q, k, v, biased)

    q, k, v = (values(1, 1, 8, 16, seed=n, device=device) for n in range(3))
    return compile(fn, dynamic=True)(q, k, v, values(3, 3, seed=3, device=device))
