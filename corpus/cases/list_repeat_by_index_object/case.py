import torch


class Amount:
    def __init__(self, n):
        self.n = n

    def __index__(self):
        return self.n


def scenario(compile, device):
    x = torch.ones(2, device=device)
    item = Amount(2)

    def fn(x, item):
        seen = [0] * item
        t = x + 9

    f = compile(fn, backend="eager")
    f(x, item)
    item.n = 3
    f(x, item)
