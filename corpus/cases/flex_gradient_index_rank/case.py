import torch
from torch.nn.attention.flex_attention import flex_attention


def values(*shape, seed, device):
    generator = torch.Generator().manual_seed(seed)
    return (torch.randint(-8, 9, shape, generator=generator) / 4).to(device)


def scenario(compile, device):
    def fn(q, k, v, bias, ids):
        def biased(score, b, h, row, col):
            return score * bias[h, ids[b] + 1]

        return flex_attention(q, k, v, biased)

    q, k, v = (values(1, 2, 8, 16, seed=n, device=device) for n in range(3))
    bias = values(2, 3, seed=3, device=device).requires_grad_()
    compile(fn)(q.requires_grad_(), k, v, bias, torch.tensor([1], device=device)).sum().backward()
    return bias.grad
