import torch
import torch.nn.functional as F


def scenario(compile, device):
    x = torch.arange(48.0, device=device).view(2, 3, 2, 4)
    x = x.contiguous(memory_format=torch.channels_last).requires_grad_()

    def fn(x):
        return F.pad(x, (1, 1, 1, 1), mode="replicate")

    compile(fn, backend="inductor")(x).sum().backward()
    return x.grad
