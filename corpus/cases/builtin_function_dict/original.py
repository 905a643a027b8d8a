import functools

import torch

FUZZ = {"exact": True}


def scenario(compile, device):
    x1 = (torch.arange(20, device=device) * 5 % 17 - 8).reshape(4, 5).div(2)

    class Holder1(torch.nn.Module):
        pass

    holder1 = Holder1()
    holder1.level = torch.arange(4.0, device=device).reshape(2, 2)

    def fn(x1):
        scale1 = abs
        try:
            seen1 = "__wrapped__" in scale1.__dict__
        except (AttributeError, TypeError, ValueError) as error:
            seen1 = type(error).__name__
        seen2 = holder1.level * 2
        def bind1(a, b=2, *rest, c=3):
            return a, b, rest, c
        t1 = x1 * 2
        try:
            seen3 = functools.partial(bind1, c=9)(*[t1, 5])
        except TypeError as error:
            seen3 = type(error).__name__
        t2 = x1 + 9
        return seen1, seen2, seen3, t2

    f = compile(fn, backend="eager")
    out = []
    out.append(f(x1))
    holder1.level = torch.arange(5.0, device=device)[1:].reshape(2, 2)
    out.append(f(x1))
    return out
