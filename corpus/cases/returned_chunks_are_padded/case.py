import torch


def scenario(compile, device):
    def fn(x):
        return x.flip(0).chunk(2)

    return compile(fn)(torch.arange(8200.0, device=device).view(4, 2050))
