import torch


def scenario(compile, device):
    options = {"shift": 1.0}

    def fn(x):
        return x * 2 if "double" in options else x + 1

    f = compile(fn, backend="eager")
    x = torch.randn(4, device=device)
    before = f(x)
    options["double"] = True
    return [before, f(x)]
