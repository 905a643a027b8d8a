import torch


def scenario(compile, device):
    def fn(x):
        return (x * 2).unfold(0, 3, 1)

    x = torch.ones(4, device=device, requires_grad=True)
    windows = compile(fn, backend="aot_eager")(x)
    windows.backward(torch.arange(6.0, device=device).view(2, 3))
    return x.grad
