import torch
import torch.nn.functional as F


def scenario(compile, device):
    def fn(x):
        return F.threshold(x, -1.5, 9)

    return compile(fn, backend="inductor")(torch.arange(-3, 3, device=device))
