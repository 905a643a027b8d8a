import torch


def scenario(compile, device):
    def fn(a, b):
        return a.square().sum(), b.square().sum()

    a = torch.arange(3.0, device=device, requires_grad=True)
    b = torch.ones(3, device=device, requires_grad=True)
    for loss in compile(fn, backend="aot_eager")(a, b):
        loss.backward()
    return a.grad, b.grad
