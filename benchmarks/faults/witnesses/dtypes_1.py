import torch


def scenario(compile, device):
    def fn(x):
        return (x * 4).long().float() / 4

    return compile(fn)(torch.randn(4, 6, device=device))
