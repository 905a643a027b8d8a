import dataclasses
import functools

import torch

FUZZ = {"exact": True}


log1 = []


@dataclasses.dataclass
class Pair1:
    value: object
    count: int = 2


def bind1(a, /, b=2, *, c=3):
    return a, b, c


def scenario(compile, device):
    x1 = (torch.arange(12, device=device) * 3 % 17 - 8).reshape(2, 6).div(2)

    class Amount1:
        def __init__(self, n):
            self.n = n

        def __index__(self):
            return self.n

        def __float__(self):
            return self.n + 0.5

    item1 = Amount1(2)

    def fn(x1, item1):
        def steps1(v):
            log1.append("started")
            try:
                try:
                    got = yield v + 1
                    yield v * (got or 2)
                except KeyError:
                    yield "caught"
            finally:
                log1.append("steps1 closed")
        gen1 = steps1(x1)
        try:
            seen1 = next(gen1)
        except (StopIteration, ValueError, KeyError, TypeError) as error:
            seen1 = type(error).__name__, getattr(error, "value", None)
        try:
            seen2 = gen1.close()
        except (StopIteration, ValueError, KeyError, TypeError) as error:
            seen2 = type(error).__name__, getattr(error, "value", None)
        try:
            seen3 = Pair1(c=8)
        except TypeError as error:
            seen3 = type(error).__name__
        t1 = x1 * 2
        try:
            seen4 = functools.partial(bind1, 4)(*[t1, 5], a=10)
        except TypeError as error:
            seen4 = type(error).__name__
        try:
            seen5 = list(range(item1)), [0] * item1
        except TypeError as error:
            seen5 = type(error).__name__
        t2 = x1 + 9
        return seen1, seen2, seen3, seen4, seen5, t2

    f = compile(fn, backend="eager", fullgraph=True)
    out = []
    out.append(f(x1, item1))
    x1 = (torch.arange(21, device=device) * 3 % 17 - 8).reshape(3, 7).div(2)
    item1.n = 3
    out.append(f(x1, item1))
    x1 = (torch.arange(12, device=device) * 7 % 17 - 8).reshape(2, 6).div(2)
    out.append(f(x1, item1))
    return out, log1
