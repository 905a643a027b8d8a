import collections
import copy
import math
import types

import torch

FUZZ = {"exact": True}


class Holder1:
    level = torch.Size([3, 2])


class Custom1(collections.deque):
    def append(self, item):
        super().append(item * 2)


class Shift1(torch.overrides.TorchFunctionMode):
    def __init__(self, bias):
        self.bias = bias

    def __torch_function__(self, func, types, args=(), kwargs=None):
        result = func(*args, **(kwargs or {}))
        return result + self.bias if func is torch.sub else result


class Holder2:
    level = 2


def scenario(compile, device):
    x1 = (torch.arange(10, device=device) * 7 % 17 - 8).reshape(2, 5).div(2).repeat_interleave(2, -1)[..., ::2]
    given1 = Holder1

    def fn(x1, given1):
        seen1 = math.prod(given1.level)
        box1 = Custom1([3, 1, 2], 4)
        view1 = copy.copy(box1)
        torch._dynamo.graph_break()
        try:
            box1.extendleft([x1.new_ones(2) * 4, 8])
            seen2 = None
        except (LookupError, ValueError, RuntimeError, StopIteration) as error:
            seen2 = type(error).__name__
        torch._dynamo.graph_break()
        try:
            box1.extendleft([x1.new_ones(2) * 4, 8])
            seen3 = None
        except (LookupError, ValueError, RuntimeError, StopIteration) as error:
            seen3 = type(error).__name__
        torch._dynamo.graph_break()
        try:
            box1.extendleft([x1.new_ones(2) * 4, 8])
            seen4 = None
        except (LookupError, ValueError, RuntimeError, StopIteration) as error:
            seen4 = type(error).__name__
        torch._dynamo.graph_break()
        try:
            box1.extendleft([x1.new_ones(2) * 4, 8])
            seen5 = None
        except (LookupError, ValueError, RuntimeError, StopIteration) as error:
            seen5 = type(error).__name__
        seen6 = list(view1)
        seen7 = box1, x1 + (len(box1) + 1)
        seen8 = torch.sub(x1, 1)
        Holder2.level = x1 * 2
        t1 = x1 + 9
        return seen1, seen2, seen3, seen4, seen5, seen6, seen7, seen8, t1

    f = compile(fn, backend="eager", dynamic=False)

    def run():
        seen1, seen2, seen3, seen4, seen5, seen6, seen7, seen8, t1 = f(x1, given1)
        seen9 = Holder2.level
        return seen1, seen2, seen3, seen4, seen5, seen6, seen7, seen8, seen9, t1

    out = []
    out.append(run())
    given1.level = torch.Size([2, 3])
    with Shift1(3):
        out.append(run())
    return out
