import torch

FUZZ = {"exact": True}


class Base1:
    pass

class Child1(Base1):
    pass

item1 = Child1()


def scenario(compile, device):
    x1 = (torch.arange(20, device=device) * 11 % 17 - 8).reshape(4, 5).div(2)

    def fn(x1):
        try:
            seen1 = item1.extra
        except AttributeError as error:
            seen1 = type(error).__name__
        t1 = x1 + 9
        return seen1, t1

    f = compile(fn, backend="inductor")
    out = []
    out.append(f(x1))
    x1 = (torch.arange(24, device=device) * 11 % 17 - 8).reshape(4, 6).div(2)
    out.append(f(x1))
    x1 = (torch.arange(20, device=device) * 5 % 17 - 8).reshape(4, 5).div(2)
    item1.extra = 5
    out.append(f(x1))
    x1 = (torch.arange(45, device=device) * 7 % 17 - 8).reshape(5, 9).div(2)
    out.append(f(x1))
    return out
