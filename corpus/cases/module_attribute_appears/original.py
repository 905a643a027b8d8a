import collections
import types

import torch

FUZZ = {"exact": True}


holder1 = collections.defaultdict(int, level=types.SimpleNamespace(n=1))
item1 = types.ModuleType("settings")


def scenario(compile, device):
    x1 = (torch.arange(18, device=device) * 5 % 17 - 8).reshape(3, 6).div(2).repeat_interleave(2, -1)[..., ::2]
    setting1 = types.SimpleNamespace(n=1)

    def fn(x1, setting1):
        setting1.n += 1
        seen1 = holder1["level"].n
        try:
            seen2 = item1.extra
        except AttributeError as error:
            seen2 = type(error).__name__
        t1 = x1 + 9
        return seen1, seen2, t1

    f = compile(fn, backend="eager", fullgraph=True)
    out = []
    out.append(f(x1, setting1))
    out.append(f(x1, setting1))
    holder1["level"] = setting1
    out.append(f(x1, setting1))
    item1.extra = 5
    out.append(f(x1, setting1))
    return out
