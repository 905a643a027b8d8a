import torch
import torch.nn.functional as F


def scenario(compile, device):
    def fn(x):
        return F.avg_pool2d(x, 3, stride=1, padding=1, count_include_pad=False)

    return compile(fn)(torch.randn(1, 2, 5, 5, device=device))
