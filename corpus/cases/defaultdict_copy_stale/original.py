import collections
import functools

import torch

FUZZ = {"exact": True}


def scenario(compile, device):
    x1 = (torch.arange(32, device=device) * 3 % 17 - 8).reshape(4, 8).div(2)

    class Holder1:
        level = collections.defaultdict(int)

    class Holder2:
        pass

    holder2 = Holder2()
    holder2.level = Holder1

    given1 = holder2

    class Holder3:
        pass

    holder3 = Holder3()
    holder3.level = collections.defaultdict(int)

    class Holder4:
        pass

    holder4 = Holder4()
    holder4.level = holder3

    given2 = holder4

    class Holder5:
        level = 2

    class Holder6:
        pass

    holder6 = Holder6()
    holder6.level = Holder5

    def scale1(v):
        return v * holder6.__dict__["level"].level

    def fn(x1, given1, given2):
        seen1 = given1.__dict__["level"].level.copy()["a"]
        seen2 = given2.__dict__["level"].__dict__["level"].copy()["a"]
        def wrapped1(*args, **kwargs):
            return scale1(*args, **kwargs) + 1
        @functools.wraps(wrapped1)
        def wrapped2(*args, **kwargs):
            return wrapped1(*args, **kwargs) + 1
        t1 = wrapped2(x1)
        t2 = x1 + 9
        return seen1, seen2, t1, t2

    f = compile(fn, backend="eager", fullgraph=True)
    out = []
    out.append(f(x1, given1, given2))
    out.append(f(x1, given1, given2))
    given1.__dict__["level"].level["a"] = 5
    given2.__dict__["level"].__dict__["level"]["a"] = 5
    out.append(f(x1, given1, given2))
    Holder5.level = 5
    out.append(f(x1, given1, given2))
    return out
