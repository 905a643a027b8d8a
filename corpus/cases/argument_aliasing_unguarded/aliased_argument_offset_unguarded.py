import torch


def scenario(compile, device):
    def fn(x, window):
        x.add_(1)
        return window * 2

    f = compile(fn, backend="aot_eager")
    x = torch.arange(8.0, device=device)
    return [f(x, x[0:4]), f(x, x[4:8])]


# Reported in https://github.com/pytorch/pytorch/pull/184481
