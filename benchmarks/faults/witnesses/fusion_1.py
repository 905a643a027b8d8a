import torch


def scenario(compile, device):
    def fn(x, y):
        return (y - x.amax(1, keepdim=True)).exp().sum(1)

    return compile(fn)(torch.randn(4, 20, device=device), torch.randn(4, 12, device=device))
