import numpy as np
import torch


def scenario(compile, device):
    def fn(x, scale):
        return x * scale

    with torch.inference_mode():
        return compile(fn, backend="eager")(torch.ones(2, device=device), np.sqrt(2.0))
