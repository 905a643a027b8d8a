import collections
import functools
import operator

import torch

FUZZ = {"exact": True}


def scenario(compile, device):
    x1 = (torch.arange(20, device=device) * 3 % 17 - 8).reshape(4, 5).div(2)

    class Custom1(collections.OrderedDict):
        def __setitem__(self, key, item):
            super().__setitem__(key, item * 2)

    holder1 = functools.partial(lambda level: level, level=operator.add)
    holder2 = functools.partial(lambda level: level, level=holder1)

    def fn(x1):
        box1 = Custom1(a=1, b=2)
        try:
            seen1 = box1.popitem()
        except (LookupError, ValueError, RuntimeError, StopIteration) as error:
            seen1 = type(error).__name__
        try:
            seen2 = box1.popitem()
        except (LookupError, ValueError, RuntimeError, StopIteration) as error:
            seen2 = type(error).__name__
        torch._dynamo.graph_break()
        try:
            seen3 = box1.popitem()
        except (LookupError, ValueError, RuntimeError, StopIteration) as error:
            seen3 = type(error).__name__
        seen4 = box1, x1 + (len(box1) + 1)
        seen5 = x1 * holder2()()(2, 3)
        t1 = x1 + 9
        return seen1, seen2, seen3, seen4, seen5, t1

    f = compile(fn, backend="inductor", dynamic=True)
    out = []
    out.append(f(x1))
    x1 = (torch.arange(20, device=device) * 7 % 17 - 8).reshape(4, 5).div(2)
    out.append(f(x1))
    x1 = (torch.arange(20, device=device) * 7 % 17 - 8).reshape(4, 5).div(2)
    holder1.keywords["level"] = max
    out.append(f(x1))
    return out
