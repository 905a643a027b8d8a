import functools

import torch

double = functools.partial(torch.mul, 2)


def scenario(compile, device):
    def fn(x):
        try:
            return x + 1, double.__doc__
        except AttributeError:
            return x + 1, None

    return compile(fn, backend="eager")(torch.arange(3.0, device=device))
