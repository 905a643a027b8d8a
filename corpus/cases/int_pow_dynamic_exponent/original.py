import math

import torch


def scenario(compile, device):
    x1 = (torch.arange(32, device=device) * 3 % 17 - 8).reshape(4, 8).div(2)
    level1 = torch.tensor([[1.0]], dtype=torch.bfloat16, device=device)
    torch._dynamo.config.capture_scalar_outputs = True
    level2 = torch.tensor([2, 2], device=device)
    x2 = (torch.arange(32, device=device) * 11 % 17 - 8).reshape(4, 8).to(torch.int32).repeat_interleave(2, -1)[..., ::2]

    def fn(x1, level1, level2, x2):
        s1 = level1.item()
        t1 = x1 + torch.tensor(s1, dtype=x1.dtype, device=x1.device)
        t2 = x1 + torch.tensor(s1, dtype=x1.dtype, device=x1.device)
        t3 = x1 * torch.scalar_tensor(s1, dtype=x1.dtype)
        s2 = level2[1].item()
        part1 = x1.flatten().repeat(4)[:4].split([s2 % 4, 4 - s2 % 4])[1]
        seen1 = part1 * 2
        seen2 = x2 ** (math.floor(s2) % 3)
        t4 = x1 + 9
        return t1, t2, t3, seen1, seen2, t4

    f = compile(fn, backend="inductor")
    out = []
    out.append(f(x1, level1, level2, x2))
    level1 = torch.tensor([[-math.inf]], dtype=torch.bfloat16, device=device)
    level2 = torch.tensor([3, 3], device=device)
    out.append(f(x1, level1, level2, x2))
    level1 = torch.tensor([[2.5]], dtype=torch.bfloat16, device=device)
    level2 = torch.tensor([-5, -5], device=device)
    out.append(f(x1, level1, level2, x2))
    return out
