import functools

import torch

FUZZ = {"exact": True}


class Term1:
    def __init__(self, n):
        self.n = n

    def __add__(self, other):
        return "Term1.add", self.n

    def __radd__(self, other):
        return NotImplemented


class Other1(Term1):
    def __init__(self, n):
        self.n = n

    def __add__(self, other):
        return NotImplemented


def scenario(compile, device):
    x1 = (torch.arange(3, device=device) * 11 % 17 - 8).reshape(3, 1).div(2).repeat_interleave(2, 0)[1::2]

    def fn(x1):
        item1 = Term1(2)
        item2 = Other1(3)
        try:
            seen1 = item2 + item1
            seen1 = seen1, x1 + 1
        except TypeError as error:
            seen1 = type(error).__name__
        def make_scale1(gain):
            def scale(v):
                return v * gain

            return scale
        scale1 = make_scale1(3)
        @functools.wraps(scale1)
        def wrapped1(*args, **kwargs):
            return scale1(*args, **kwargs) + 1
        @functools.wraps(wrapped1)
        def wrapped2(*args, **kwargs):
            return wrapped1(*args, **kwargs) + 1
        seen2 = getattr(wrapped2, "__name__", None)
        t1 = x1 + 9
        return seen1, seen2, t1

    f = compile(fn, backend="eager", fullgraph=True)
    out = []
    out.append(f(x1))
    x1 = (torch.arange(3, device=device) * 5 % 17 - 8).reshape(3, 1).div(2).repeat_interleave(2, 0)[1::2]
    out.append(f(x1))
    x1 = (torch.arange(3, device=device) * 7 % 17 - 8).reshape(3, 1).div(2).repeat_interleave(2, 0)[1::2]
    out.append(f(x1))
    return out
