import types

import torch

FUZZ = {"exact": True}


item1 = types.ModuleType("settings")
item2 = torch.nn.Identity()


def scenario(compile, device):
    x1 = (torch.arange(12, device=device) * 7 % 17 - 8).reshape(2, 6).div(2).repeat_interleave(2, 0)[1::2]

    def fn(x1):
        seen1 = getattr(item1, "extra", 1)
        seen2 = getattr(item2, "extra", 1)
        t1 = x1 + 9
        return seen1, seen2, t1

    f = compile(fn, backend="eager")
    out = []
    out.append(f(x1))
    item1.extra = 5
    out.append(f(x1))
    item2.extra = 5
    out.append(f(x1))
    return out
