import functools

import torch

FUZZ = {"exact": True}


SETTING1 = range(3)


def scenario(compile, device):
    global SETTING1
    x1 = (torch.arange(12, device=device) * 5 % 17 - 8).reshape(2, 6).div(2)

    class Scaler1Base:
        gain = 2

        def scale(self, v):
            return v * self.gain

    class Scaler1(Scaler1Base):
        def scale(self, v):
            return super().scale(v) + 1

    scale1 = Scaler1().scale
    wrapped1 = functools.partial(lambda *args, bias=0: scale1(*args) + bias, bias=1)
    wrapped2 = functools.partial(functools.partial(lambda *args, bias: wrapped1(*args) + bias, bias=5), bias=1)
    op1 = wrapped2

    class Amount1:
        def __init__(self, n):
            self.n = n

        def __contains__(self, item):
            return self.n

    item1 = Amount1(2)

    class Term1:
        def __init__(self, n):
            self.n = n

        def __le__(self, other):
            return "Term1.le", self.n

    def fn(x1, op1, item1):
        seen1 = op1 == wrapped2, op1 != wrapped2
        seen2 = type(SETTING1).__name__
        try:
            seen3 = 2 in item1, 1 not in item1
        except TypeError as error:
            seen3 = type(error).__name__
        item2 = Term1(2)
        item3 = None
        try:
            seen4 = item2 >= item3
            seen4 = seen4, x1 + 1
        except TypeError as error:
            seen4 = type(error).__name__
        t1 = x1 + 9
        return seen1, seen2, seen3, seen4, t1

    f = compile(fn, backend="eager", fullgraph=True)
    out = []
    out.append(f(x1, op1, item1))
    SETTING1 = range(1, 3)
    out.append(f(x1, op1, item1))
    SETTING1 = range(3)
    out.append(f(x1, op1, item1))
    item1.n = 3
    out.append(f(x1, op1, item1))
    return out
