import numpy as np
import torch


def scenario(compile, device):
    def fn(x, i, j):
        return x[[i, j]].sum()

    i, j = np.array([0, 2])
    return compile(fn, backend="eager")(torch.arange(9.0, device=device).view(3, 3), i, j)
