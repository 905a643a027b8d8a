import collections
import functools
import itertools

import torch

FUZZ = {"exact": True}


def visit1(n):
    return n - 1


log1 = []
log2 = []


def scenario(compile, device):
    x1 = (torch.arange(16, device=device) * 3 % 17 - 8).reshape(4, 4).div(2)
    given1 = 1

    class Countdown1:
        left = 6

        def __iter__(self):
            return self

        def __next__(self):
            if not self.left:
                raise StopIteration
            self.left -= 1
            return self.left

    class Scaler1:
        gain = 3

        @staticmethod
        def scale(v):
            return v * 3

    scale1 = Scaler1().scale

    def fn(x1, given1):
        items1 = iter([3, 1, 4, 4, 0, 2].pop, 1)
        items2 = map(visit1, items1)
        try:
            seen1 = collections.deque(items2, maxlen=2)
        except ValueError as error:
            seen1 = type(error).__name__
        try:
            seen2 = all(items2)
        except ValueError as error:
            seen2 = type(error).__name__
        seen3 = x1 + 1
        def walk1(v, n, path):
            for i in range(2):
                path.append((6, torch.is_grad_enabled()))
                v = v + 1
                break
            else:
                path.append((8, torch.is_grad_enabled()))
                v = v + 1
                raise ValueError(n)
            for i in range(2):
                path.append((7, torch.is_grad_enabled()))
                v = v + 1
            else:
                path.append((1, torch.is_grad_enabled()))
                v = v + 1
            return v
        path1 = []
        try:
            seen4 = walk1(x1.new_ones(2), given1, path1)
        except (KeyError, ValueError) as error:
            seen4 = type(error).__name__
        items3 = Countdown1()
        items4 = itertools.islice(itertools.cycle(items3), 8)
        items5 = (n for n in itertools.compress(items4, [1, 0, 1]))
        try:
            seen5 = set(items5)
        except ValueError as error:
            seen5 = type(error).__name__
        seen6 = x1 + 1
        def steps1(v):
            try:
                yield v + 1
            finally:
                log2.append("steps1 closed")
        gen1 = steps1(x1)
        try:
            seen7 = list(gen1)
        except (StopIteration, ValueError, KeyError, TypeError) as error:
            seen7 = type(error).__name__, getattr(error, "value", None)
        wrapped1 = functools.partial(scale1)
        try:
            seen8 = wrapped1.__doc__
        except AttributeError as error:
            seen8 = type(error).__name__
        try:
            seen9 = wrapped1.__annotations__
        except AttributeError as error:
            seen9 = type(error).__name__
        try:
            seen10 = wrapped1.unit
        except AttributeError as error:
            seen10 = type(error).__name__
        t1 = x1 + 9
        return seen1, seen2, seen3, path1, seen4, seen5, seen6, seen7, seen8, seen9, seen10, t1

    f = compile(fn, backend="eager")
    out = []
    out.append(f(x1, given1))
    given1 = 2
    out.append(f(x1, given1))
    return out, log1, log2
