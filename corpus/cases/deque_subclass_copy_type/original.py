import collections

import torch

FUZZ = {"exact": True}


def scenario(compile, device):
    x1 = (torch.arange(3, device=device) * 11 % 17 - 8).reshape(3, 1).div(2)

    class Custom1(collections.deque):
        def append(self, item):
            super().append(item * 2)

    class Holder1:
        level = torch.relu

        @classmethod
        def get(cls):
            return cls.level

    class Custom2(collections.deque):
        def append(self, item):
            super().append(item * 2)

    def fn(x1):
        box1 = Custom1([3, 1, 2], 4)
        try:
            box1[0] += 1
            seen1 = None
        except (LookupError, ValueError, RuntimeError, StopIteration) as error:
            seen1 = type(error).__name__
        seen2 = box1, x1 + (len(box1) + 1)
        seen3 = Holder1.get()(x1)
        box2 = Custom2([3, 1, 2], 4)
        try:
            seen4 = box2.copy()
            seen4.append(0)
        except (LookupError, ValueError, RuntimeError, StopIteration) as error:
            seen4 = type(error).__name__
        try:
            box2.extendleft([x1.new_ones(2) * 4, 8])
            seen5 = None
        except (LookupError, ValueError, RuntimeError, StopIteration) as error:
            seen5 = type(error).__name__
        try:
            seen6 = box2.copy()
            seen6.append(0)
        except (LookupError, ValueError, RuntimeError, StopIteration) as error:
            seen6 = type(error).__name__
        seen7 = box2, x1 + (len(box2) + 1)
        t1 = x1 + 9
        return seen1, seen2, seen3, seen4, seen5, seen6, seen7, t1

    f = compile(fn, backend="inductor", dynamic=False)
    out = []
    out.append(f(x1))
    Holder1.level = torch.neg
    out.append(f(x1))
    out.append(f(x1))
    return out
