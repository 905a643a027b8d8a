import torch
from torch.nn.attention.flex_attention import flex_attention


def values(*shape, seed, device):
    generator = torch.Generator().manual_seed(seed)
    return (torch.randint(-8, 9, shape, generator=generator) / 4).to(device)


def scenario(compile, device):
    def fn(q, k, v, slopes):
        def alibi(score, b, h, row, col):
            return score + slopes[h] * (col - row)

        return flex_attention(q, k, v, alibi)

    q, k, v = (values(1, 2, 8, 16, seed=n, device=device) for n in range(3))
    return compile(fn)(q, k, v, torch.tensor([0.5, 0.25], dtype=torch.float64, device=device))
