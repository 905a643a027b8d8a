import torch
import torch.nn.functional as F


def scenario(compile, device):
    x1 = (torch.arange(24, device=device) * 7 % 17 - 8).reshape(4, 6).div(2)
    x2 = (torch.arange(24, device=device) * 11 % 17 - 8).reshape(4, 6).div(2)

    def fn(x1, x2):
        t1 = x1 * 1
        x1[..., 1:].copy_(x1[..., 1:].roll(1, -1))
        t2 = x1 * 2
        t3 = x2.index_select(-1, torch.arange(x2.shape[-1], device=x2.device) // 2)
        t4 = F.silu(t3)
        t5 = t3.index_select(-1, torch.arange(t3.shape[-1], device=t3.device) // 2)
        t6 = F.silu(t5)
        t7 = F.silu(t6)
        t8 = x1 + 9
        return t1, t2, t4, t7, t8

    f = compile(fn, backend="inductor", dynamic=True)
    out = []
    out.append(f(x1, x2))
    x1 = (torch.arange(24, device=device) * 3 % 17 - 8).reshape(4, 6).div(2)
    out.append(f(x1, x2))
    return out, x1
