import torch

FUZZ = {"exact": True}


class Amount1:
    def __init__(self, n):
        self.n = n

    def __repr__(self):
        return "r" * self.n

    def __format__(self, spec):
        return spec + "f" * self.n


def scenario(compile, device):
    x1 = (torch.arange(16, device=device) * 11 % 17 - 8).reshape(4, 4).div(2)

    def fn(x1):
        item1 = Amount1(0)
        try:
            seen1 = f"{item1} {item1!r} {item1!s:>4}"
        except TypeError as error:
            seen1 = type(error).__name__
        t1 = x1 + 9
        return seen1, t1

    f = compile(fn, backend="eager")
    out = []
    out.append(f(x1))
    out.append(f(x1))
    return out
