import collections
import contextvars
import copy

import torch

FUZZ = {"exact": True}


def scenario(compile, device):
    x1 = (torch.arange(3, device=device) * 3 % 17 - 8).reshape(3, 1).div(2)
    holder1 = contextvars.ContextVar("level", default={1: 2, 3: 4})
    given1 = holder1
    given2 = collections.Counter(a=1, b=2)

    def fn(x1, given1, given2):
        torch._dynamo.graph_break()
        seen1 = list(given1.get())
        box1 = given2
        view1 = copy.copy(box1)
        try:
            seen3 = +box1
        except (LookupError, ValueError, RuntimeError, StopIteration) as error:
            seen3 = type(error).__name__
        try:
            seen4 = +box1
        except (LookupError, ValueError, RuntimeError, StopIteration) as error:
            seen4 = type(error).__name__
        seen5 = list(view1)
        seen6 = box1, x1 + (len(box1) + 1)
        t1 = x1 + 9
        return seen1, seen3, seen4, seen5, seen6, t1

    f = compile(fn, backend="eager")

    def run():
        seen1, seen3, seen4, seen5, seen6, t1 = f(x1, given1, given2)
        seen2 = copy.copy(given2)
        return seen1, seen2, seen3, seen4, seen5, seen6, t1

    out = []
    out.append(run())
    given1.set({1: 2, 5: 4})
    out.append(run())
    return out
