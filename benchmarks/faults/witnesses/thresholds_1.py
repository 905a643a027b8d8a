import torch


def scenario(compile, device):
    def fn(x):
        return x.sum(0)

    return compile(fn)(torch.rand(1001, 4, device=device))
