import torch


class Left:
    def __add__(self, other):
        return NotImplemented


class Right:
    def __radd__(self, other):
        return 5


def scenario(compile, device):
    def fn(x):
        return x + 1, Left() + Right()

    return compile(fn, backend="eager")(torch.arange(3.0, device=device))
