import torch

FUZZ = {"blame": "protocol.text wrappers.special-method"}


class Amount:
    def __init__(self, n):
        self.n = n

    def __format__(self, spec):
        return "f" * self.n


def scenario(compile, device):
    x = torch.ones(2, device=device)

    def fn(x):
        item = Amount(0)
        t = x + 9
        return f"{item} {item!r} {item!s:>4}"

    compile(fn, backend="eager")(x)
