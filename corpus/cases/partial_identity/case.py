import functools

import torch

FUZZ = {"blame": "wrapper.partial wrappers.compare"}


def scale():
    pass


wrapped = functools.partial(scale)


def scenario(compile, device):
    x = torch.ones(2, device=device)
    op = wrapped

    def fn(x, op):
        t = x + 9
        return op is wrapped

    return [compile(fn, backend="eager")(x, op)]
