import functools
import types

import torch
import torch.nn.functional as F


def scale1(v):
    """Multiply by 2."""
    return v * 2


wrapped1 = types.MethodType(lambda bias, *args: scale1(*args) + bias, 1)


class Shifted1:
    def __init__(self, inner):
        self.inner = inner

    def __call__(self, *args, **kwargs):
        return self.inner(*args, **kwargs) + 1


def scenario(compile, device):
    x1 = (torch.arange(16, device=device) * 11 % 17 - 8).reshape(2, 8).div(2)
    k1 = 7

    def fn(x1, k1):
        wrapped2 = functools.partial(lambda inner, *args, **kwargs: inner(*args, **kwargs) + 1, wrapped1)
        try:
            seen1 = sorted(vars(wrapped2))
        except (AttributeError, TypeError, ValueError) as error:
            seen1 = type(error).__name__
        s1 = k1 ** 2
        t1 = x1 * s1
        @functools.wraps(wrapped2)
        def wrapped3(*args, **kwargs):
            return wrapped2(*args, **kwargs) + 1
        wrapped4 = Shifted1(wrapped3)
        try:
            seen2 = getattr(wrapped4, "unit", None)
        except AttributeError as error:
            seen2 = type(error).__name__
        t2 = F.rms_norm(t1, t1.shape[-1:], eps=0.25)
        t3 = x1 + 9
        return seen1, seen2, t2, t3

    f = compile(fn, backend="eager")
    out = []
    torch._dynamo.maybe_mark_dynamic(x1, 1)
    out.append(f(x1, k1))
    x1 = (torch.arange(16, device=device) * 5 % 17 - 8).reshape(2, 8).div(2)
    k1 = -5
    out.append(f(x1, k1))
    x1 = (torch.arange(16, device=device) * 7 % 17 - 8).reshape(2, 8).div(2)
    k1 = 2
    out.append(f(x1, k1))
    x1 = (torch.arange(16, device=device) * 5 % 17 - 8).reshape(2, 8).div(2)
    k1 = 1
    out.append(f(x1, k1))
    return out
