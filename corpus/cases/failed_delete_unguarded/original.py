import torch

FUZZ = {"exact": True}


class State1:
    def __init__(self, level):
        self.level = level

    @property
    def level(self):
        return self._level + 1

    @level.setter
    def level(self, value):
        self._level = value * 2

    @level.deleter
    def level(self):
        self._level = 0


def scenario(compile, device):
    x1 = (torch.arange(15, device=device) * 3 % 17 - 8).reshape(3, 5).div(2)
    item1 = State1(2)

    def fn(x1, item1):
        try:
            del item1.extra
            seen1 = None
        except AttributeError as error:
            seen1 = type(error).__name__
        try:
            item1.extra = 5
            seen2 = None
        except AttributeError as error:
            seen2 = type(error).__name__
        seen3 = getattr(item1, "level", None), getattr(item1, "extra", None), x1 + 1
        t1 = x1 + 9
        return seen1, seen2, seen3, t1

    inner = compile(fn, backend="eager")
    class Runner:
        def step(self, *args):
            return inner(*args)

    entry1 = Runner().step

    f = compile(entry1, backend="eager", fullgraph=True)

    def run():
        seen1, seen2, seen3, t1 = f(x1, item1)
        seen4 = getattr(item1, "level", None), getattr(item1, "extra", None)
        return seen1, seen2, seen3, seen4, t1

    out = []
    out.append(run())
    x1 = (torch.arange(15, device=device) * 11 % 17 - 8).reshape(3, 5).div(2)
    out.append(run())
    x1 = (torch.arange(15, device=device) * 11 % 17 - 8).reshape(3, 5).div(2)
    out.append(run())
    return out
