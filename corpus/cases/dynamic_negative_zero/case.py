import math

import torch

FUZZ = {"blame": "guards.siblings option.dynamic payload.zero"}


def scenario(compile, device):
    x = torch.ones(2, device=device)

    def fn(x, siblings):
        return siblings(x)

    out = []
    level = -0.0
    def apply(v):
        return math.copysign(1, level)
    siblings = apply
    out.append(compile(fn, backend="eager", dynamic=True)(x, siblings))
    return out
