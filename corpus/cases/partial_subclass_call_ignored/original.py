import collections
import functools

import torch

FUZZ = {"exact": True}


holder1 = collections.deque([2])


class Bound1(functools.partial):
    def __call__(self, *args, **kwargs):
        return self.func(*args, **kwargs) + 1


def scenario(compile, device):
    x1 = (torch.arange(32, device=device) * 3 % 17 - 8).reshape(4, 8).div(2)

    class Base1:
        def scale(self, v):
            return v * 2

    class Child1(Base1):
        pass

    item1 = Child1()

    weight1 = torch.ones(2, device=device, requires_grad=True)
    weight1.grad = torch.ones(2, device=device)
    optimizer1 = torch.optim.SGD([weight1], lr=0.5, momentum=0.5)
    given1 = holder1

    def scale1(v):
        return v * given1[0]

    def wrapped1(*args, **kwargs):
        return scale1(*args, **kwargs) + 1

    functools.update_wrapper(wrapped1, scale1)

    wrapped2 = Bound1(wrapped1)

    def fn(x1, given1):
        seen1 = item1.scale(x1)
        optimizer1.step()
        t1 = wrapped2(x1)
        t2 = x1 + 9
        return seen1, t1, t2

    f = compile(fn, backend="eager")
    out = []
    out.append(f(x1, given1))
    vars(item1)["scale"] = lambda v: v - 3
    out.append(f(x1, given1))
    optimizer1.param_groups[0]["lr"] = 2.0
    given1[0] = 5
    out.append(f(x1, given1))
    return out, weight1
