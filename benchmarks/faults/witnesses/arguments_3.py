import torch
import torch.nn.functional as F


def scenario(compile, device):
    def fn(x, target):
        return F.smooth_l1_loss(x, target, beta=0.25)

    return compile(fn)(torch.randn(4, 6, device=device), torch.randn(4, 6, device=device))
