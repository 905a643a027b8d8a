import torch

FUZZ = {"blame": "zero-sign"}


def scenario(compile, device):
    x = (torch.arange(2, device=device) - 8).div(2)
    level = torch.tensor(2.5, device=device)

    def fn(x, level):
        s = level.item() * 0
        return x.mul_(s).add_(s)

    return [compile(fn, backend="inductor")(x, level)]
