import torch

FUZZ = {"exact": True}


class Holder1(type):
    level = 2

class holder1(metaclass=Holder1):
    pass


def scenario(compile, device):
    x1 = (torch.arange(48, device=device) * 5 % 17 - 8).reshape(3, 16).div(2)

    def fn(x1):
        seen1 = x1 * holder1.level
        t1 = x1 + 9
        return seen1, t1

    f = compile(fn, backend="eager", fullgraph=True)
    out = []
    out.append(f(x1))
    out.append(f(x1))
    Holder1.level = 0
    out.append(f(x1))
    return out
