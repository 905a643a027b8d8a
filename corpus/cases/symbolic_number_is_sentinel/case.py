import functools

import torch


def scenario(compile, device):
    def fn(x):
        return x * functools.reduce(lambda a, b: a + b, [1, 2], x.shape[0])

    return compile(fn, backend="eager", dynamic=True)(torch.ones(3, device=device))
