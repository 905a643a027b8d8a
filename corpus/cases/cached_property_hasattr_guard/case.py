import functools

import torch


class State:
    def __init__(self, level):
        pass

    @functools.cached_property
    def extra(self):
        pass


def scenario(compile, device):
    x = torch.ones(2, device=device)
    item = State(2)

    def fn(x, item):
        seen = getattr(item, "extra", None), x + 1

    compile(fn, backend="eager")(x, item)
