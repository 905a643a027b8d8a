import math

import torch

FUZZ = {"exact": True}


def scenario(compile, device):
    x1 = (torch.arange(16, device=device) * 11 % 17 - 8).reshape(2, 8).div(2).repeat_interleave(2, 0)[1::2]
    k1 = 7
    x2 = (torch.arange(16, device=device) * 5 % 17 - 8).reshape(2, 8)
    k2 = 1.0
    x3 = (torch.arange(16, device=device) * 5 % 17 - 8).reshape(2, 8).t().contiguous().t()
    k3 = 0

    def fn(x1, k1, x2, k2, x3, k3):
        part1 = x1.flatten()[k1:]
        seen1 = torch.stack([part1, part1 + 1], 1)
        seen2 = x2 ** (math.floor(k2) % 3)
        s1 = -7 // (abs(k1) + 1)
        seen3 = x3 ** (math.floor(s1) % 3)
        part2 = torch.arange(k3 % 7 - 3, 5, 2, device=x3.device)
        seen4 = torch.stack([part2, part2 + 1], 1)
        s2 = part2.shape[0]
        t1 = x1 * s2
        t2 = x1 + 9
        return seen1, seen2, seen3, seen4, t1, t2

    f = compile(fn, backend="inductor", fullgraph=True)
    out = []
    out.append(f(x1, k1, x2, k2, x3, k3))
    k1 = 10
    x2 = (torch.arange(16, device=device) * 5 % 17 - 8).reshape(2, 8)
    k2 = True
    k3 = 7
    out.append(f(x1, k1, x2, k2, x3, k3))
    k1 = 0
    x2 = (torch.arange(16, device=device) * 7 % 17 - 8).reshape(2, 8)
    k2 = 2.5
    k3 = -5
    out.append(f(x1, k1, x2, k2, x3, k3))
    return out
