import torch


def scenario(compile, device):
    k = 2
    x = torch.arange(2, device=device)

    def fn(k, x):
        return x ** k

    f = compile(fn, backend="inductor")
    f(k, x)
    k = 3
    f(k, x)
