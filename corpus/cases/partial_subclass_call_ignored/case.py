import functools

import torch

FUZZ = {"blame": "wrapper.partial-subclass"}


class Bound(functools.partial):
    def __call__(self, *args, **kwargs):
        return self.func(*args) + 1


def scenario(compile, device):
    x = torch.ones(2, device=device)

    def scale(v):
        return v * 2

    def fn(x):
        return Bound(scale)(x)

    return [compile(fn, backend="eager")(x)]
