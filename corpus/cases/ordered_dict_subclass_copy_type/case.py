import collections

import torch

FUZZ = {"blame": "dict-edit.copy edited.ordered-dict edited.subclass guards.container-edited"}


class Custom(collections.OrderedDict):
    pass


def scenario(compile, device):
    x = torch.ones(2, device=device)
    given = Custom()

    def fn(x, given):
        t = x + 9
        return given.copy()

    return [compile(fn, backend="eager")(x, given)]
