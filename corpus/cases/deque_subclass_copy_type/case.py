import collections

import torch

FUZZ = {"blame": "deque-edit.copy edited.deque edited.subclass guards.container-edited"}


class Custom(collections.deque):
    pass


def scenario(compile, device):
    x = torch.ones(2, device=device)
    given = Custom([3], 4)

    def fn(x, given):
        t = x + 9
        return given.copy()

    return [compile(fn, backend="eager")(x, given)]
