import torch
from torch.utils.checkpoint import checkpoint

FUZZ = {"route": "warm-cache"}
TWIN = False


@torch.compiler.allow_in_graph
def amplify(x):
    return x * (2 if TWIN else 3)


def scenario(compile, device):
    def fn(x):
        return checkpoint(lambda v: amplify(v), x, use_reentrant=False)

    return compile(fn)(torch.ones(2, device=device))
