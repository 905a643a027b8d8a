import copy
import functools

import torch

FUZZ = {"exact": True}


class State1:
    def __init__(self, level):
        self.level = level

    @functools.cached_property
    def extra(self):
        return self.level + 1


def scenario(compile, device):
    x1 = (torch.arange(12, device=device) * 11 % 17 - 8).reshape(2, 6).div(2)

    class Net1(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.named = torch.nn.ParameterDict(dict(a=torch.nn.Parameter(torch.ones(2, device=device) * 2, requires_grad=False)))

        def forward(self, v):
            v = v + self.named["b" if "b" in self.named else "a"]
            return v * 2

    net1 = Net1()
    given1 = torch.tensor([-7.0, 6.0], device=device)

    def fn(x1, net1, given1):
        item1 = State1(2)
        torch._dynamo.graph_break()
        try:
            seen1 = item1.__dict__.pop("extra", None)
        except AttributeError as error:
            seen1 = type(error).__name__
        torch._dynamo.graph_break()
        try:
            seen2 = copy.copy(item1)
            seen2.extra = 0
        except AttributeError as error:
            seen2 = type(error).__name__
        seen3 = getattr(item1, "level", None), getattr(item1, "extra", None), x1 + 1
        seen5 = net1(given1)
        box1 = list([3, 1, 2])
        try:
            seen7 = box1.pop()
        except (LookupError, ValueError, RuntimeError, StopIteration) as error:
            seen7 = type(error).__name__
        try:
            seen8 = box1[::-2]
        except (LookupError, ValueError, RuntimeError, StopIteration) as error:
            seen8 = type(error).__name__
        seen9 = box1, x1 + (len(box1) + 1)
        t1 = x1 + 9
        return item1, seen1, seen2, seen3, seen5, seen7, seen8, seen9, t1

    f = compile(fn, backend="eager")

    def run():
        item1, seen1, seen2, seen3, seen5, seen7, seen8, seen9, t1 = f(x1, net1, given1)
        seen4 = getattr(item1, "level", None), getattr(item1, "extra", None)
        seen6 = [(name, kept + 0) for name, kept in net1.named_buffers()]
        return item1, seen1, seen2, seen3, seen4, seen5, seen6, seen7, seen8, seen9, t1

    out = []
    out.append(run())
    x1 = (torch.arange(21, device=device) * 3 % 17 - 8).reshape(3, 7).div(2)
    net1.named["b"] = torch.nn.Parameter(torch.ones(2, device=device) * 5, requires_grad=False)
    out.append(run())
    x1 = (torch.arange(12, device=device) * 5 % 17 - 8).reshape(2, 6).div(2)
    out.append(run())
    return out
