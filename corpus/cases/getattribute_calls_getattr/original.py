import functools

import torch

FUZZ = {"exact": True}


def holder1(level=(1, 2)):
    return level


class State1(dict):
    def __init__(self, level):
        self.level = level

    def __getattr__(self, name):
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None

    def __setattr__(self, name, value):
        self[name] = value


class Holder2(torch.nn.Module):
    pass

holder2 = Holder2()
holder2.level = 2


def scale1(v):
    return v * holder2.level


class Shifted1:
    def __init__(self, inner):
        self.inner = inner

    def __call__(self, *args, **kwargs):
        return self.inner(*args, **kwargs) + 1


def holder3(*, level=2):
    return level


def scenario(compile, device):
    x1 = (torch.arange(0, device=device) * 3 % 17 - 8).reshape(3, 0).div(2)
    given1 = holder1

    def fn(x1, given1):
        seen1 = x1 + len(given1())
        item1 = State1(2)
        try:
            old = item1.level
            item1.level = x1.new_ones(2) * 4
            seen2 = item1.level
            item1.level = old
        except AttributeError as error:
            seen2 = type(error).__name__
        try:
            del item1.level
            seen3 = None
        except AttributeError as error:
            seen3 = type(error).__name__
        try:
            seen4 = object.__getattribute__(item1, "level")
        except AttributeError as error:
            seen4 = type(error).__name__
        seen5 = getattr(item1, "level", None), getattr(item1, "extra", None), x1 + 1
        @functools.wraps(scale1)
        def wrapped1(*args, **kwargs):
            for attempt in range(3):
                try:
                    return {1: scale1}[attempt](*args, **kwargs) + attempt
                except KeyError:
                    if attempt:
                        raise
        wrapped2 = Shifted1(wrapped1)
        t1 = wrapped2(x1)
        seen7 = t1 * holder3()
        t2 = x1 + 9
        return seen1, item1, seen2, seen3, seen4, seen5, seen7, t2

    f = compile(fn, backend="eager")

    def run():
        seen1, item1, seen2, seen3, seen4, seen5, seen7, t2 = f(x1, given1)
        seen6 = getattr(item1, "level", None), getattr(item1, "extra", None)
        return seen1, item1, seen2, seen3, seen4, seen5, seen6, seen7, t2

    out = []
    out.append(run())
    given1.__defaults__ = ((1, 4),)
    holder2.level = 5
    holder3.__kwdefaults__["level"] = 0
    out.append(run())
    return out
