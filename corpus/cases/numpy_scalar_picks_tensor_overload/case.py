import numpy as np
import torch


def scenario(compile, device):
    def fn(x, index, value):
        return x.scatter(1, index, value)

    x = torch.zeros(2, 3, device=device)
    index = torch.tensor([[0], [2]], device=device)
    return compile(fn, backend="eager")(x, index, np.float64(0.9))
