import types

import torch

settings = types.ModuleType("settings")


def scenario(compile, device):
    def fn(x):
        try:
            return x * settings.scale
        except AttributeError:
            return x * 1

    vars(settings).pop("scale", None)
    f, x = compile(fn, backend="eager"), torch.arange(3.0, device=device)
    before = f(x)
    settings.scale = 5
    return before, f(x)
