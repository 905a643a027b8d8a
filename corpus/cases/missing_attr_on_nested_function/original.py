import functools
import inspect
import operator

import torch


def scale1(v):
    """Multiply by 2."""
    return v * 2


def plus_one1(inner):
    @functools.wraps(inner)
    def outer(*args, **kwargs):
        return inner(*args, **kwargs) + 1

    return outer


class Scaler1:
    gain = 3

    @functools.lru_cache(maxsize=4)
    def scale(self, v):
        return v * self.gain


scale2 = Scaler1().scale
wrapped4 = functools.singledispatch(lambda *args: scale2(*args))
wrapped4.register(int, lambda *args: scale2(*args) + 1)


def wrapped5(*args, **kwargs):
    return wrapped4(*args, **kwargs) + 1


def plus_one2(inner):
    @functools.wraps(inner)
    def outer(*args, **kwargs):
        return inner(*args, **kwargs) + 1

    return outer


class Shifted1:
    def __init__(self, inner):
        self.inner = inner

    def __call__(self, *args, **kwargs):
        return self.inner(*args, **kwargs) + 1


class Shifted2:
    def __init__(self, inner):
        self.inner = inner

    def __call__(self, *args, **kwargs):
        return self.inner(*args, **kwargs) + 1


def scenario(compile, device):
    x1 = (torch.arange(258, device=device) * 3 % 17 - 8).reshape(2, 129).div(2)

    def fn(x1):
        @functools.wraps(scale1)
        def wrapped1(*args, **kwargs):
            return scale1(*args, **kwargs) + 1
        wrapped2 = plus_one1(wrapped1)
        seen1 = wrapped2.__name__
        try:
            seen2 = hasattr(wrapped2, "__kwdefaults__")
        except AttributeError as error:
            seen2 = type(error).__name__
        items1 = iter([3, 1, 4, 4, 0, 2])
        items2 = map(sum, zip(items1, items1))
        try:
            seen3 = functools.reduce(operator.sub, items2, 0)
        except ValueError as error:
            seen3 = type(error).__name__
        seen4 = x1 + 1
        @functools.wraps(scale1)
        def wrapped3(*args, **kwargs):
            return scale1(*args, **kwargs) + 1
        seen5 = wrapped3.__name__
        try:
            seen6 = wrapped3.__module__
        except AttributeError as error:
            seen6 = type(error).__name__
        seen7 = wrapped3.__doc__
        s1 = 3
        s2 = wrapped4(s1)
        t1 = (abs(s2) + 1) ** x1.tanh()
        wrapped6 = plus_one2(wrapped5)
        def wrapped7(*args, **kwargs):
            return wrapped6(*args, **kwargs) + 1
        seen8 = wrapped7.__name__
        try:
            seen9 = wrapped7.unit
        except AttributeError as error:
            seen9 = type(error).__name__
        def scale3(v):
            """Multiply by 3."""
            return v * 3
        wrapped8 = Shifted1(scale3)
        wrapped9 = Shifted2(wrapped8)
        try:
            seen10 = list(inspect.signature(wrapped9).parameters)
        except (AttributeError, TypeError, ValueError) as error:
            seen10 = type(error).__name__
        t2 = x1 + 9
        return seen1, seen2, seen3, seen4, seen5, seen6, seen7, t1, seen8, seen9, seen10, t2

    f = compile(fn, backend="eager", dynamic=True)
    out = []
    out.append(f(x1))
    out.append(f(x1))
    return out
