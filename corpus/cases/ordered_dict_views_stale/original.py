import collections
import functools

import torch

FUZZ = {"exact": True}


class Holder1(type):
    level = [collections.OrderedDict(a=1, b=2)]

class holder1(metaclass=Holder1):
    pass


class Holder3(type):
    level = [2]

class holder3(metaclass=Holder3):
    pass


def scenario(compile, device):
    x1 = (torch.arange(20, device=device) * 11 % 17 - 8).reshape(4, 5).div(2)
    given1 = holder1

    class Holder2(type):
        level = [collections.OrderedDict(a=1, b=2)]

    class holder2(metaclass=Holder2):
        pass

    given2 = holder2
    given3 = holder3

    def scale1(v):
        return v * given3.level[0]

    def plus_one1(inner):
        @functools.wraps(inner)
        def outer(*args, **kwargs):
            return inner(*args, **kwargs) + 1

        return outer

    def fn(x1, given1, given2, given3):
        torch._dynamo.graph_break()
        seen1 = (lambda **given: list(given))(**given1.level[0])
        torch._dynamo.graph_break()
        seen2 = x1 + given2.level[0].get("c", 0) + given2.level[0].get("b", 0)
        wrapped1 = plus_one1(scale1)
        def wrapped2(*args, **kwargs):
            wrapped2.calls += 1
            return wrapped1(*args, **kwargs) + (1 if wrapped2.calls > 1 else -1)

        wrapped2.calls = 0
        t1 = wrapped2(x1)
        t2 = x1 + 9
        return seen1, seen2, t1, t2

    f = compile(fn, backend="eager")
    out = []
    out.append(f(x1, given1, given2, given3))
    given2.level[0].move_to_end("a")
    out.append(f(x1, given1, given2, given3))
    out.append(f(x1, given1, given2, given3))
    given1.level[0].move_to_end("a")
    Holder3.level = [5]
    out.append(f(x1, given1, given2, given3))
    return out
