import torch

FUZZ = {"route": "export"}


def scenario(compile, device):
    def fn(x, y):
        return x[1:] + y

    return compile(fn, dynamic=True)(torch.ones(5, device=device), torch.ones(4, device=device))
