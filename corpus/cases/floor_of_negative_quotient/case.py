import math

import torch


def scenario(compile, device):
    k = 7
    x = torch.ones(2, device=device)

    def fn(k, x):
        seen = x ** math.floor(-7 // k)

    f = compile(fn, backend="eager")
    f(k, x)
    k = 2
    f(k, x)
