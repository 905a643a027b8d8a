import torch


def scenario(compile, device):
    def fn(levels):
        return 2 ** levels.t()

    return compile(fn)(torch.arange(6, device=device).view(2, 3))
