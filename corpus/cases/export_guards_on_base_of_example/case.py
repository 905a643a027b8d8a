import torch

FUZZ = {"route": "export", "saved": False}


def scenario(compile, device):
    def fn(x):
        return x * 2

    tokens = torch.ones(3, 8, device=device)
    return compile(fn, dynamic=True)(tokens[:, :-1])
