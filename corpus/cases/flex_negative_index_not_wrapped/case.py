import torch
from torch.nn.attention.flex_attention import flex_attention


def values(*shape, seed, device):
    generator = torch.Generator().manual_seed(seed)
    return (torch.randint(-8, 9, shape, generator=generator) / 4).to(device)


def scenario(compile, device):
    def fn(q, k, v, bias):
        def relative(score, b, h, row, col):
            return score + bias[row - col]

        return flex_attention(q, k, v, relative)

    q, k, v = (values(1, 1, 8, 16, seed=n, device=device) for n in range(3))
    bias_by_layer = values(2, 16, seed=3, device=device)
    return compile(fn)(q, k, v, bias_by_layer[1])
