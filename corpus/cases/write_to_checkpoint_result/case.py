import torch
from torch.utils.checkpoint import checkpoint


def scenario(compile, device):
    def fn(x):
        y = checkpoint(torch.tanh, x, use_reentrant=False)
        y += x
        return y

    x = torch.arange(4.0, device=device).requires_grad_()
    compile(fn, backend="aot_eager")(x).sum().backward()
    return x.grad
