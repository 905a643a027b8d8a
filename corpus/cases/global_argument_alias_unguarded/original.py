import copy

import torch

FUZZ = {"exact": True}


holder1 = [0, dict(a=1, b=2)]
SETTING1 = type("Tally", (), {"n": 1})()


def scenario(compile, device):
    global SETTING1
    x1 = (torch.arange(24, device=device) * 11 % 17 - 8).reshape(3, 8).div(2).repeat_interleave(2, 0)[1::2]
    holder2 = torch.ones(1)
    holder2.level = type("Tally", (), {"n": 1})()

    def fn(x1):
        seen1 = holder1[-1].setdefault("c", 4), len(holder1[-1])
        holder2.level.n = 9
        seen3 = SETTING1.n
        t1 = x1 + 9
        return seen1, seen3, t1

    f = compile(fn, backend="eager", fullgraph=True)

    def run():
        seen1, seen3, t1 = f(x1)
        seen2 = copy.deepcopy(holder1[-1])
        return seen1, seen2, seen3, t1

    out = []
    SETTING1 = holder2.level
    out.append(run())
    out.append(run())
    out.append(run())
    SETTING1 = type("Tally", (), {"n": 1})()
    out.append(run())
    return out
