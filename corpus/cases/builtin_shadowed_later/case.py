import torch

FUZZ = {"blame": "guards.builtin-shadowed"}


def scenario(compile, device):
    x = torch.ones(2, device=device)

    def fn(x):
        return x * pow(2, 2)

    f = compile(fn, backend="eager")
    out = []
    f(x)
    globals()["pow"] = lambda *args: 5
    out.append(f(x))
    return out
