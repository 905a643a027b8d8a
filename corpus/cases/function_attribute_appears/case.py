import torch

FUZZ = {"blame": "guards.attribute-appears owner.function"}


item = lambda: None


def scenario(compile, device):
    x = torch.ones(2, device=device)

    def fn(x):
        t = x + 9
        return getattr(item, "extra", 1)

    f = compile(fn, backend="eager")
    out = []
    f(x)
    item.extra = 5
    out.append(f(x))
    return out
