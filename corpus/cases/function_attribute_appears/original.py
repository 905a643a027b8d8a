import collections
import copy

import torch

FUZZ = {"exact": True}


item1 = lambda: None


def peek1():
    return hasattr(item1, "extra")


class Base1:
    pass

class Child1(Base1):
    pass

item2 = Child1()


def scenario(compile, device):
    x1 = (torch.arange(24, device=device) * 5 % 17 - 8).reshape(4, 6).div(2).t().contiguous().t()
    setting1 = collections.OrderedDict(a=1, b=2)
    x2 = (torch.arange(24, device=device) * 11 % 17 - 8).reshape(4, 6).div(2)

    def fn(x1, setting1, x2):
        seen1 = peek1()
        seen2 = setting1.update(c=3), len(setting1)
        torch._dynamo.graph_break()
        seen4 = hasattr(Child1, "extra")
        t1 = x2 * x2
        t2 = t1.diagonal(0, -2, -1)
        t3 = x1 + 9
        return seen1, seen2, seen4, t2, t3

    inner = compile(fn, backend="eager")
    entry1 = lambda *args: inner(*args)
    f = compile(entry1, backend="eager")

    def run():
        seen1, seen2, seen4, t2, t3 = f(x1, setting1, x2)
        seen3 = copy.deepcopy(setting1)
        return seen1, seen2, seen3, seen4, t2, t3

    out = []
    out.append(run())
    x1 = (torch.arange(36, device=device) * 11 % 17 - 8).reshape(4, 9).div(2).t().contiguous().t()
    x2 = (torch.arange(36, device=device) * 11 % 17 - 8).reshape(4, 9).div(2)
    out.append(run())
    x1 = (torch.arange(48, device=device) * 3 % 17 - 8).reshape(6, 8).div(2).t().contiguous().t()
    item1.extra = 5
    Child1.extra = 5
    x2 = (torch.arange(48, device=device) * 7 % 17 - 8).reshape(6, 8).div(2)
    out.append(run())
    return out
