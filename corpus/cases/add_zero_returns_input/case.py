import torch

FUZZ = {"blame": "aliasing"}


def scenario(compile, device):
    x = torch.ones(2, device=device)
    setting = {1, 2}

    def fn(x, setting):
        return x + (4 in setting)

    return [x, compile(fn, backend="inductor")(x, setting)]
