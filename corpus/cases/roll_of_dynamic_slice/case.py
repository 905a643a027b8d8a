import torch


def scenario(compile, device):
    x = torch.arange(4.0, device=device)

    def fn(x):
        x[1:].copy_(x[1:].roll(1, -1))

    compile(fn, backend="inductor", dynamic=True)(x)
