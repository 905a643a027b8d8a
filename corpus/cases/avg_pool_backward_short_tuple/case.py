import torch
import torch.nn.functional as F


def scenario(compile, device):
    def fn(x):
        return F.avg_pool2d(x, 3, stride=2, padding=(1,))

    x = torch.arange(16.0, device=device).reshape(1, 4, 4).requires_grad_()
    compile(fn, backend="inductor")(x).sum().backward()
    return x.grad
