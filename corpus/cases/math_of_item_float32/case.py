import math

import torch


def scenario(compile, device):
    torch._dynamo.config.capture_scalar_outputs = True

    def fn(x, level):
        return torch.full_like(x, math.atan(level.item()))

    x = torch.ones(2, dtype=torch.float64, device=device)
    return compile(fn, backend="inductor")(x, torch.tensor(2.5, device=device))
