import collections

import torch

FUZZ = {"blame": "edited.made-in-trace edited.ordered-dict edited.overriding edited.subclass guards.container-edited"}


class Custom(collections.OrderedDict):
    def __setitem__(self, key, item):
        super().__setitem__(key, item * 2)


def scenario(compile, device):
    x = torch.ones(2, device=device)

    def fn(x):
        box = Custom(a=1)
        return (box, x + len(box))

    return [compile(fn, backend="eager")(x)]
