import functools

import torch

FUZZ = {"exact": True}


class Other1:
    def __init__(self, n):
        self.n = n

    def __lt__(self, other):
        return NotImplemented

    def __gt__(self, other):
        return "Other1.gt", self.n


class Scaler1(torch.nn.Module):
    gain = 2

    def forward(self, v):
        return v * self.gain


scale1 = Scaler1()


def scenario(compile, device):
    x1 = (torch.arange(15, device=device) * 5 % 17 - 8).reshape(3, 5).div(2)

    class Term1:
        def __init__(self, n):
            self.n = n

        def __lt__(self, other):
            return NotImplemented

        def __gt__(self, other):
            return "Term1.gt", self.n

    item2 = Other1(4)

    def fn(x1, item2):
        item1 = Term1(2)
        try:
            seen1 = item2 < item1
            seen1 = seen1, x1 + 1
        except TypeError as error:
            seen1 = type(error).__name__
        wrapped1 = functools.lru_cache(scale1)
        wrapped2 = functools.lru_cache(wrapped1)
        s1 = 5
        s2 = wrapped2(s1)
        t1 = (x1 == s2).to(x1.dtype)
        t2 = x1 + 9
        return seen1, t1, t2

    f = compile(fn, backend="inductor")
    out = []
    out.append(f(x1, item2))
    out.append(f(x1, item2))
    out.append(f(x1, item2))
    return out
