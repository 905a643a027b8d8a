import torch

FUZZ = {"blame": "protocol.number wrappers.special-method"}


class Amount:
    def __init__(self, n):
        self.n = n

    def __index__(self):
        return self.n


def scenario(compile, device):
    x = torch.ones(2, device=device)
    item = Amount(2)

    def fn(x, item):
        return float(item), x + 9

    return [compile(fn, backend="eager")(x, item)]
