import torch

FUZZ = {"exact": True}


class State1:
    extra = 0

    def __init__(self, level):
        type(self).extra += 1
        self.level = level


def scenario(compile, device):
    x1 = (torch.arange(7, device=device) * 5 % 17 - 8).reshape(1, 7).div(2)

    def fn(x1):
        item1 = State1(2)
        try:
            seen1 = item1.extra
        except AttributeError as error:
            seen1 = type(error).__name__
        try:
            item1.level = x1.new_ones(2) * 4
            seen2 = None
        except AttributeError as error:
            seen2 = type(error).__name__
        torch._dynamo.graph_break()
        try:
            old = item1.extra
            item1.extra = x1.new_ones(2) * 4
            seen3 = item1.extra
            item1.extra = old
        except AttributeError as error:
            seen3 = type(error).__name__
        try:
            item1.extra = x1.new_ones(2) * 4
            seen4 = None
        except AttributeError as error:
            seen4 = type(error).__name__
        seen5 = getattr(item1, "level", None), getattr(item1, "extra", None), x1 + 1
        t1 = x1 + 9
        return item1, seen1, seen2, seen3, seen4, seen5, t1

    class Net(torch.nn.Module):
        def forward(self, *args):
            return fn(*args)

    entry1 = Net()

    f = compile(entry1, backend="eager", dynamic=True)

    def run():
        item1, seen1, seen2, seen3, seen4, seen5, t1 = f(x1)
        seen6 = getattr(item1, "level", None), getattr(item1, "extra", None)
        return item1, seen1, seen2, seen3, seen4, seen5, seen6, t1

    out = []
    out.append(run())
    x1 = (torch.arange(10, device=device) * 3 % 17 - 8).reshape(1, 10).div(2)
    out.append(run())
    x1 = (torch.arange(27, device=device) * 11 % 17 - 8).reshape(3, 9).div(2)
    out.append(run())
    return out
