import torch

FUZZ = {"blame": "guards.changed-value number-keys-change.other-key payload.number-keys"}


def scenario(compile, device):
    x = torch.ones(2, device=device)
    setting = {3: 4}

    def fn(x, setting):
        return setting.get(3), x + 9

    f = compile(fn, backend="eager")
    f(x, setting)
    setting = {5: 4}
    f(x, setting)
