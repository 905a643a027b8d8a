import torch


def scenario(compile, device):
    def fn(x):
        return (x * 1.1).amax(1)

    x = torch.arange(8.0, device=device).view(2, 4).half().requires_grad_()
    compile(fn)(x).sum().backward()
    return x.grad
