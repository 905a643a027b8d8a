import torch

FUZZ = {"route": "export"}


def scenario(compile, device):
    def fn(x):
        return x * 2

    tokens = torch.ones(3, 8, device=device)[:, :-1].detach()
    return compile(fn, dynamic=True)(tokens)
