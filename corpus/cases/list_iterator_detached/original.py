import copy

import torch

FUZZ = {"exact": True}


def scenario(compile, device):
    x1 = (torch.arange(24, device=device) * 11 % 17 - 8).reshape(4, 6).div(2)

    def fn(x1):
        box1 = set([1, 2, 3])
        view1 = copy.copy(box1)
        try:
            seen1 = frozenset([9]) | box1, box1 - {1}
        except (LookupError, ValueError, RuntimeError, StopIteration) as error:
            seen1 = type(error).__name__
        try:
            seen2 = frozenset([9]) | box1, box1 - {1}
        except (LookupError, ValueError, RuntimeError, StopIteration) as error:
            seen2 = type(error).__name__
        seen3 = sorted(view1)
        seen4 = box1, x1 + (len(box1) + 1)
        box2 = list([3, 1, 2])
        view2 = iter(box2)
        try:
            seen5 = box2.pop(0)
        except (LookupError, ValueError, RuntimeError, StopIteration) as error:
            seen5 = type(error).__name__
        try:
            box2.reverse()
            seen6 = None
        except (LookupError, ValueError, RuntimeError, StopIteration) as error:
            seen6 = type(error).__name__
        torch._dynamo.graph_break()
        try:
            del box2[1]
            seen7 = None
        except (LookupError, ValueError, RuntimeError, StopIteration) as error:
            seen7 = type(error).__name__
        try:
            box2.append(x1.new_ones(2) * 4)
            seen8 = None
        except (LookupError, ValueError, RuntimeError, StopIteration) as error:
            seen8 = type(error).__name__
        seen9 = list(view2)
        seen10 = box2, x1 + (len(box2) + 1)
        t1 = x1 + 9
        return seen1, seen2, seen3, seen4, seen5, seen6, seen7, seen8, seen9, seen10, t1

    f = compile(fn, backend="eager")
    out = []
    out.append(f(x1))
    out.append(f(x1))
    return out
