import torch
import torch.nn.functional as F


def scenario(compile, device):
    def fn(x):
        return F.layer_norm(x, (10,)).sin().sum()

    x = torch.randn(4, 10, device=device, requires_grad=True)
    compile(fn)(x).backward()
    return x.grad
