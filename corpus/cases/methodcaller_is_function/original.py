import functools
import inspect
import operator

import torch

FUZZ = {"exact": True}


class Scaler1:
    gain = 3

    @staticmethod
    def scale(v):
        return v * 3


scale2 = Scaler1().scale


@functools.wraps(scale2)
def wrapped2(*args, **kwargs):
    return scale2(*args, **kwargs) + 1


class Shifted1:
    def __init__(self, inner):
        self.inner = inner

    def __call__(self, *args, **kwargs):
        return self.inner(*args, **kwargs) + 1


wrapped3 = Shifted1(wrapped2)


def scale3(v):
    """Multiply by 2."""
    return v * 2


def scenario(compile, device):
    x1 = (torch.arange(15, device=device) * 5 % 17 - 8).reshape(3, 5).div(2).t().contiguous().t()
    log1 = []

    def fn(x1, log1):
        scale1 = operator.methodcaller("mul", 2)
        @functools.wraps(scale1)
        def wrapped1(*args, **kwargs):
            return scale1(*args, **kwargs) + 1
        seen1 = wrapped1.__name__
        try:
            try:
                with torch.no_grad():
                    seen2 = x1 * 2
                    [1, 2][5]
            except ValueError:
                pass
            else:
                log1.append("else")
        except Exception as error:
            seen2 = type(error).__name__
        try:
            seen3 = str(inspect.signature(wrapped3)).count('=')
        except (AttributeError, TypeError, ValueError) as error:
            seen3 = type(error).__name__
        try:
            seen4 = hasattr(scale3, "unit")
        except AttributeError as error:
            seen4 = type(error).__name__
        t1 = x1 + 9
        return seen1, seen2, seen3, seen4, t1

    f = compile(fn, backend="eager", dynamic=False)
    out = []
    out.append(f(x1, log1))
    out.append(f(x1, log1))
    out.append(f(x1, log1))
    out.append(f(x1, log1))
    return out, log1
