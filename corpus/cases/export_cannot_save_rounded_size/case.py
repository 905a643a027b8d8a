import math

import torch
import torch.nn.functional as F

FUZZ = {"route": "export"}


def scenario(compile, device):
    def fn(x):
        return F.pad(x, (0, math.ceil(x.shape[0] / 4) * 4 - x.shape[0]))

    return compile(fn, dynamic=True)(torch.ones(6, device=device))
