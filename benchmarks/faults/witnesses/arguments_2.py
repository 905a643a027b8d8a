import torch


def scenario(compile, device):
    def fn(x):
        return torch.diagonal(x, offset=-1) * 2

    return compile(fn)(torch.randn(5, 5, device=device))
