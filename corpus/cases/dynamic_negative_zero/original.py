import functools
import itertools
import math

import torch

FUZZ = {"exact": True}


def scenario(compile, device):
    x1 = (torch.arange(254, device=device) * 5 % 17 - 8).reshape(2, 127).div(2).repeat_interleave(2, 0)[1::2]

    def make1(level):
        def apply(v):
            return math.copysign(1, level)

        return functools.wraps(apply)(lambda *args: apply(*args))

    siblings1 = [make1(0.0), make1(-0.0)]

    class Term1:
        def __init__(self, n):
            self.n = n

        def __rpow__(self, other):
            return "Term1.rpow", self.n

    def fn(x1):
        seen1 = [apply(x1) for apply in siblings1]
        item1 = Term1(2)
        item2 = Term1(3)
        torch._dynamo.graph_break()
        try:
            seen2 = item2
            seen2 **= item1
            seen2 = seen2, x1 + 1
        except TypeError as error:
            seen2 = type(error).__name__
        items1 = (n for n in (3, 1, 4, 4, 0, 2))
        items2 = itertools.islice(itertools.cycle(items1), 8)
        torch._dynamo.graph_break()
        try:
            seen3 = max(items2, key=lambda n: n % 2, default=None)
        except ValueError as error:
            seen3 = type(error).__name__
        seen4 = next(items1, -1)
        seen5 = x1 + 1
        t1 = x1 + 9
        return seen1, seen2, seen3, seen4, seen5, t1

    f = compile(fn, backend="eager", dynamic=True)
    out = []
    out.append(f(x1))
    siblings1.reverse()
    out.append(f(x1))
    return out
