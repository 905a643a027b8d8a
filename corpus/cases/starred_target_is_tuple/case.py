import torch


def scenario(compile, device):
    def fn(x):
        first, *rest = x + 1, x + 2, x + 3
        return first, rest

    return compile(fn, backend="eager")(torch.arange(3.0, device=device))
