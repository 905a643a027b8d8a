import torch


def scenario(compile, device):
    def fn(x, activation):
        return activation(x) + 1

    f = compile(fn, backend="eager")
    x = torch.randn(4, device=device)
    return [f(x, lambda t: t.sin()), f(x, lambda t: t.cos())]
