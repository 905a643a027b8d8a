import torch

FUZZ = {"blame": "class.counted guards.object-edited object-edit.get object.made-in-trace"}


class State:
    extra = 0

    def __init__(self, level):
        type(self).extra += 1


def scenario(compile, device):
    x = torch.ones(2, device=device)

    def fn(x):
        return (getattr(State(2), "extra", None), x + 1)

    return [compile(fn, backend="eager")(x)]
