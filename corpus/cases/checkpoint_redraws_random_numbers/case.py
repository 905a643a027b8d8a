import torch
from torch.utils.checkpoint import checkpoint


def scenario(compile, device):
    def fn(x):
        return checkpoint(torch.nn.functional.dropout, x, use_reentrant=False)

    x = torch.ones(64, device=device, requires_grad=True)
    y = compile(fn, backend="eager")(x)
    y.sum().backward()
    return x.grad - y
