import torch

FUZZ = {"blame": "guards.changed-value payload.number-keys"}


def scenario(compile, device):
    x = torch.ones(2, device=device)
    setting = {1: 2, 3: 4}

    def fn(x, setting):
        t = x + 9
        return list(setting)

    f = compile(fn, backend="eager")
    out = []
    f(x, setting)
    setting = {True: 2, 3: 4}
    out.append(f(x, setting))
    return out
