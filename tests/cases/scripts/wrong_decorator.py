import torch

@torch.compile
def f(x):
    return x.sigmoid()

f(torch.randn(4))
