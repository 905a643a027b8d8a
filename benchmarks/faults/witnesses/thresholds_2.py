import torch


def scenario(compile, device):
    def fn(x):
        return x.cumsum(1)

    return compile(fn)(torch.rand(2, 5000, device=device))
