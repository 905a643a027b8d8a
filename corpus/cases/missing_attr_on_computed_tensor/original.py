import functools

import torch

FUZZ = {"exact": True}


def scenario(compile, device):
    x1 = (torch.arange(18, device=device) * 3 % 17 - 8).reshape(3, 6).div(2)

    def scale1(v):
        """Multiply by 2."""
        return v * 2

    wrapped1 = functools.cache(scale1)

    def fn(x1):
        t1 = x1.trunc()
        s1 = 5
        s2 = wrapped1(s1)
        t2 = torch.full_like(t1, s2) + t1
        t3 = sum(g(t2) for g in [lambda v: v * i for i in range(1, 4)])
        try:
            seen1 = [getattr(t3, "missing"), "found"][1]
        except AttributeError as error:
            seen1 = type(error).__name__
        t4 = x1 + 9
        return t1, seen1, t4

    f = compile(fn, backend="eager")
    out = []
    torch._dynamo.maybe_mark_dynamic(x1, 1)
    out.append(f(x1))
    out.append(f(x1))
    return out
