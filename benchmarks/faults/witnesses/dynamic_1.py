import torch


def scenario(compile, device):
    def fn(x):
        return x.mean(0)

    f = compile(fn, dynamic=True)
    return [f(torch.randn(rows, 4, device=device)) for rows in (10, 13)]
