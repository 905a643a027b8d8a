import torch


def scenario(compile, device):
    def fn(x):
        first, second = x.split([2, 4], dim=1)
        return torch.cat([second, first], dim=1) * 2

    return compile(fn)(torch.randn(3, 6, device=device))
