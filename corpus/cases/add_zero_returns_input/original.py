import types

import torch

FUZZ = {"exact": True}


holder1 = {"level": {1, 2}}


class Flipped1(torch.Tensor):
    @classmethod
    def __torch_function__(cls, func, types, args=(), kwargs=None):
        func = torch.add if func is torch.sub else func
        return super().__torch_function__(func, types, args, kwargs or {})


def scenario(compile, device):
    x1 = (torch.arange(130, device=device) * 5 % 17 - 8).reshape(2, 65).div(2)
    setting1 = torch.DispatchKeySet(torch.DispatchKey.CPU)
    setting2 = 2
    given1 = torch.ones(3, device=device)

    def fn(x1, setting1, given1):
        seen1 = x1 + (4 in holder1["level"])
        seen2 = setting1.has(torch.DispatchKey.CPU)
        seen3 = x1 * setting2
        seen4 = torch.sub(given1, 3)
        t1 = x1 + 9
        return seen1, seen2, seen3, seen4, t1

    f = compile(fn, backend="inductor")
    out = []
    out.append(f(x1, setting1, given1))
    out.append(f(x1, setting1, given1))
    holder1["level"].discard(1)
    out.append(f(x1, setting1, given1))
    setting1 = torch.DispatchKeySet(torch.DispatchKey.Meta)
    setting2 = 7
    given1 = torch.ones(3, device=device).as_subclass(Flipped1)
    out.append(f(x1, setting1, given1))
    return out
