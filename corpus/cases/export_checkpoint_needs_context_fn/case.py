import torch
from torch.utils.checkpoint import checkpoint

FUZZ = {"route": "export", "strict": True}


def scenario(compile, device):
    def fn(x):
        return checkpoint(torch.tanh, x, use_reentrant=False)

    return compile(fn)(torch.ones(2, device=device))
