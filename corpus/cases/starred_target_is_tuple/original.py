import functools

import torch


class Scaler1:
    gain = 2

    @property
    def scale(self):
        return lambda v: v * self.gain


class Term1:
    def __init__(self, n):
        self.n = n

    def __radd__(self, other):
        return NotImplemented


class Other1(Term1):
    def __init__(self, n):
        self.n = n

    def __add__(self, other):
        return "Other1.add", self.n


class Binder1Base:
    tag = 1

    def bind(self, a, /, b, d=4, *, c=3, **extra):
        return self.tag, a, b, d, c, list(extra.items())

class Binder1(Binder1Base):
    tag = 2


def scenario(compile, device):
    x1 = (torch.arange(12, device=device) * 5 % 17 - 8).reshape(2, 6).div(2)
    scale1 = Scaler1().scale
    wrapped1 = functools.lru_cache(scale1)
    item1 = Term1(2)
    wrapped2 = functools.lru_cache(maxsize=8)(scale1)
    wrapped3 = functools.lru_cache(maxsize=8)(wrapped2)

    def fn(x1, item1):
        torch._dynamo.graph_break()
        try:
            for *part1, part2 in [range(3)]:
                pass
            seen1 = part1, part2
        except ValueError as error:
            seen1 = type(error).__name__
        seen2 = x1 + 1
        seen3 = hasattr(wrapped1, "__name__")
        seen4 = wrapped1.__name__
        try:
            seen5 = wrapped1.__module__
        except AttributeError as error:
            seen5 = type(error).__name__
        seen6 = torch.func.grad(lambda v: (v * v).sum())(x1)
        item2 = Other1(3)
        try:
            seen7 = item2 + item1
            seen7 = seen7, x1 + 1
        except TypeError as error:
            seen7 = type(error).__name__
        t1 = x1 * 2
        try:
            seen8 = Binder1().bind(t1, 5, z=7), Binder1().bind(t1, 5, z=3)
        except TypeError as error:
            seen8 = type(error).__name__
        seen9 = wrapped3.__name__
        try:
            seen10 = getattr(wrapped3, "__annotations__")
        except AttributeError as error:
            seen10 = type(error).__name__
        seen11 = wrapped3.__doc__
        t2 = x1 + 9
        return seen1, seen2, seen3, seen4, seen5, seen6, seen7, seen8, seen9, seen10, seen11, t2

    f = compile(fn, backend="eager")
    out = []
    out.append(f(x1, item1))
    out.append(f(x1, item1))
    out.append(f(x1, item1))
    return out
