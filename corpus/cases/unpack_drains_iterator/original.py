import contextlib
import itertools
import operator

import torch

FUZZ = {"exact": True}


def scenario(compile, device):
    x1 = (torch.arange(15, device=device) * 7 % 17 - 8).reshape(3, 5).div(2)
    log1 = []
    log2 = []

    class Scope1:
        def __init__(self, v):
            self.v = v

        def __enter__(self):
            log2.append("enter")
            return self.v + 1

        def __exit__(self, kind, error, trace):
            log2.append(kind and kind.__name__)
            return True

    def fn(x1, log1, log2):
        items1 = iter(range(6))
        items2 = map(operator.mul, *itertools.tee(items1))
        try:
            first, second = items2
            seen1 = first, second
        except ValueError as error:
            seen1 = type(error).__name__
        try:
            seen2 = list(items2)
        except ValueError as error:
            seen2 = type(error).__name__
        seen3 = x1 + 1
        try:
            with contextlib.ExitStack() as stack:
                stack.enter_context(Scope1(x1))
                seen4 = x1 * 2
                pass
        except Exception as error:
            seen4 = type(error).__name__
        t1 = x1 + 9
        return seen1, seen2, seen3, seen4, t1

    inner = compile(fn, backend="inductor")
    class Net(torch.nn.Module):
        def forward(self, *args):
            return inner(*args)

    entry1 = Net()

    f = compile(entry1, backend="inductor", fullgraph=True, dynamic=True)
    out = []
    out.append(f(x1, log1, log2))
    out.append(f(x1, log1, log2))
    out.append(f(x1, log1, log2))
    return out, log1, log2
