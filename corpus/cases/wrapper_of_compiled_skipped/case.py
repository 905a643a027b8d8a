import functools

import torch

FUZZ = {"blame": "wrapper.compiled wrapper.wraps"}


def scale(v):
    return v


def wrapped1(*args, **kwargs):
    return scale(*args)


def scenario(compile, device):
    x = torch.ones(2, device=device)
    wrapped2 = compile(wrapped1, backend="eager")
    @functools.wraps(wrapped2)
    def outer(*args, **kwargs):
        return wrapped2(*args) + 1

    def fn(x):
        t = x + 9
        return outer(x)

    return [compile(fn, backend="eager")(x)]
