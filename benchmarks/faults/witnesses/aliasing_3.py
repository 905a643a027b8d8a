import torch


def scenario(compile, device):
    def fn(a, b):
        before = b.sum()
        a.mul_(2)
        return b.sum() - before

    base = torch.randn(10, device=device)
    return [compile(fn)(base[:6], base[3:9]), base]
