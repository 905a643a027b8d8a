import functools
import inspect

import torch

FUZZ = {"exact": True}


def scenario(compile, device):
    x1 = (torch.arange(20, device=device) * 7 % 17 - 8).reshape(4, 5).div(2)

    class Amount1:
        def __init__(self, n):
            self.n = n

        def __index__(self):
            return self.n

        def __int__(self):
            return self.n + 1

    class Derived1(Amount1):
        pass

    scale1 = abs

    def plus_one1(inner):
        @functools.wraps(inner)
        def outer(*args, **kwargs):
            return inner(*args, **kwargs) + 1

        return outer

    wrapped1 = plus_one1(scale1)

    def fn(x1):
        item1 = Derived1(3)
        torch._dynamo.graph_break()
        try:
            seen1 = int(item1), float(item1)
        except TypeError as error:
            seen1 = type(error).__name__
        try:
            seen2 = hasattr((1, 2), "missing")
        except AttributeError as error:
            seen2 = type(error).__name__
        try:
            seen3 = inspect.unwrap(wrapped1) is wrapped1
        except (AttributeError, TypeError, ValueError) as error:
            seen3 = type(error).__name__
        total1 = x1 + 1
        def bump1():
            nonlocal total1
            total1 = total1 + 2
            return total1 * 2
        seen4 = bump1(), total1
        t1 = x1 + 9
        return seen1, seen2, seen3, seen4, t1

    f = compile(fn, backend="eager")
    out = []
    out.append(f(x1))
    out.append(f(x1))
    out.append(f(x1))
    return out
