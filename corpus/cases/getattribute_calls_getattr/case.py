import torch

FUZZ = {"blame": "guards.object-edited object-edit.get-past-hooks"}


class State(dict):
    def __init__(self, level):
        pass

    def __getattr__(self, name):
        pass


def scenario(compile, device):
    x = torch.ones(2, device=device)
    item = State(2)

    def fn(x, item):
        try:
            seen = object.__getattribute__(item, "level")
        except AttributeError as error:
            seen = type(error).__name__
        t = x + 9
        return seen

    return [compile(fn, backend="eager")(x, item)]
