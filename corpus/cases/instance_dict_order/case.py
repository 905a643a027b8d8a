import torch

FUZZ = {"blame": "guards.object-edited object-edit.dict"}


class State:
    def __init__(self, level):
        self.level = level


def scenario(compile, device):
    x = torch.ones(2, device=device)
    item = State(2)

    def fn(x, item):
        item.extra = 5
        t = x + 9
        return list(item.__dict__)

    return [compile(fn, backend="eager")(x, item)]
