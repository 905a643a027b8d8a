import collections

import torch

FUZZ = {"exact": True}


item1 = torch.nn.Identity()


class State1:
    only = None

    def __new__(cls, *args):
        if cls.only is None:
            cls.only = super().__new__(cls)
        return cls.only

    def __init__(self, level):
        self.level = level


def scenario(compile, device):
    x1 = (torch.arange(24, device=device) * 5 % 17 - 8).reshape(4, 6).div(2).repeat_interleave(2, 0)[1::2]
    setting1 = collections.deque([1, 2])
    item2 = State1(2)

    def fn(x1, item2):
        seen1 = list(setting1)
        try:
            seen2 = item1.extra
        except AttributeError as error:
            seen2 = type(error).__name__
        try:
            item2.__dict__.update(extra=x1.new_ones(2) * 4)
            seen3 = None
        except AttributeError as error:
            seen3 = type(error).__name__
        try:
            if not hasattr(item2, "level"):
                item2.level = x1.new_ones(2) * 4
            seen4 = None
        except AttributeError as error:
            seen4 = type(error).__name__
        try:
            seen5 = list(item2.__dict__.items())
        except AttributeError as error:
            seen5 = type(error).__name__
        try:
            seen6 = item2.extra
        except AttributeError as error:
            seen6 = type(error).__name__
        seen7 = getattr(item2, "level", None), getattr(item2, "extra", None), x1 + 1
        t1 = x1 + 9
        return seen1, seen2, seen3, seen4, seen5, seen6, seen7, t1

    entry1 = torch.enable_grad()(fn)
    f = compile(entry1, backend="eager", fullgraph=True, dynamic=True)

    def run():
        seen1, seen2, seen3, seen4, seen5, seen6, seen7, t1 = f(x1, item2)
        seen8 = getattr(item2, "level", None), getattr(item2, "extra", None)
        return seen1, seen2, seen3, seen4, seen5, seen6, seen7, seen8, t1

    out = []
    out.append(run())
    x1 = (torch.arange(35, device=device) * 7 % 17 - 8).reshape(5, 7).div(2).repeat_interleave(2, 0)[1::2]
    out.append(run())
    x1 = (torch.arange(48, device=device) * 7 % 17 - 8).reshape(6, 8).div(2).repeat_interleave(2, 0)[1::2]
    setting1.reverse()
    item1.extra = 5
    out.append(run())
    return out
