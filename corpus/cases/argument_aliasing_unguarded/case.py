import torch


def scenario(compile, device):
    def fn(x, y):
        x.add_(1)
        return y * 2

    f = compile(fn, backend="aot_eager")
    x = torch.arange(4.0, device=device)
    return [f(x, x[1:].clone()), f(x, x[1:])]
