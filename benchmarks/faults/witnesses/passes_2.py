import torch


def scenario(compile, device):
    def fn(x):
        return x.transpose(0, 1).transpose(1, 2) + 1

    return compile(fn)(torch.randn(4, 4, 4, device=device))
