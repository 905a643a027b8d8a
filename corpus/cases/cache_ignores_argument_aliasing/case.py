import torch


def scenario(compile, device):
    def fn(x, y):
        x.add_(1)
        return y * 2

    x = torch.arange(4.0, device=device)
    first = compile(fn, backend="inductor")(x, x[:3])
    torch.compiler.reset()
    return first, compile(fn, backend="inductor")(x, torch.zeros(3, device=device))
