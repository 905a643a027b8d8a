import torch


def scenario(compile, device):
    def fn(x):
        if x.shape[0] > 8:
            return x * 0.5
        return x + 1

    f = compile(fn, dynamic=True)
    return [f(torch.randn(size, device=device)) for size in (6, 12)]
