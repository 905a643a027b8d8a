import functools

import torch


def scenario(compile, device):
    def scaled(x, factor):
        return x * factor

    halved = functools.partial(scaled, factor=0.5)

    def fn(x):
        return halved(x) + halved(x, factor=3.0)

    return compile(fn, backend="eager")(torch.randn(4, device=device))
