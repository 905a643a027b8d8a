import collections
import threading

import torch

FUZZ = {"exact": True}


holder1 = threading.local()
holder1.level = dict(a=1, b=2)


class Custom1(collections.defaultdict):
    pass


class Custom2(collections.deque):
    pass


def scenario(compile, device):
    x1 = (torch.arange(24, device=device) * 3 % 17 - 8).reshape(3, 8).div(2)
    holder2 = {"level": torch.arange(4.0, device=device).reshape(2, 2)}

    class Holder3:
        level = holder2

    class holder3(Holder3):
        pass

    given1 = holder3

    def fn(x1, given1):
        seen1 = (lambda **given: list(given))(**holder1.level)
        box1 = Custom1(int, a=1, b=2)
        try:
            box1.clear()
            seen2 = None
        except (LookupError, ValueError, RuntimeError, StopIteration) as error:
            seen2 = type(error).__name__
        try:
            box1[len(box1), torch.float32] = x1.new_ones(2) * 4
            seen3 = None
        except (LookupError, ValueError, RuntimeError, StopIteration) as error:
            seen3 = type(error).__name__
        try:
            for key in list(box1):
                if key != "b":
                    del box1[key]
            seen4 = None
        except (LookupError, ValueError, RuntimeError, StopIteration) as error:
            seen4 = type(error).__name__
        seen5 = box1, x1 + (len(box1) + 1)
        box2 = Custom2([3, 1, 2], 4)
        try:
            box2[0], box2[-1] = box2[-1], box2[0]
            seen6 = None
        except (LookupError, ValueError, RuntimeError, StopIteration) as error:
            seen6 = type(error).__name__
        try:
            box2.extendleft([x1.new_ones(2) * 4, 8])
            seen7 = None
        except (LookupError, ValueError, RuntimeError, StopIteration) as error:
            seen7 = type(error).__name__
        try:
            seen8 = box2.maxlen
        except (LookupError, ValueError, RuntimeError, StopIteration) as error:
            seen8 = type(error).__name__
        try:
            box2[0], box2[-1] = box2[-1], box2[0]
            seen9 = None
        except (LookupError, ValueError, RuntimeError, StopIteration) as error:
            seen9 = type(error).__name__
        seen10 = box2, x1 + (len(box2) + 1)
        seen11 = given1.level["level"].dtype, given1.level["level"].shape, given1.level["level"].requires_grad
        t1 = x1 + 9
        return seen1, seen2, seen3, seen4, seen5, seen6, seen7, seen8, seen9, seen10, seen11, t1

    inner = compile(fn, backend="eager")
    class Runner:
        def __call__(self, *args):
            return inner(*args)

    entry1 = Runner()

    f = compile(entry1, backend="eager")
    out = []
    out.append(f(x1, given1))
    holder1.level["a"] = holder1.level.pop("a")
    out.append(f(x1, given1))
    holder2["level"] = torch.arange(5.0, device=device)[1:].reshape(2, 2)
    out.append(f(x1, given1))
    return out
