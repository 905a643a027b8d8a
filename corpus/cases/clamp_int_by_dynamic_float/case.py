import torch

FUZZ = {"blame": "integers.clamp item.type-changes"}


def scenario(compile, device):
    x = torch.arange(2, device=device)
    k = 2.5

    def fn(x, k):
        return x.clamp(min=k)

    f = compile(fn, backend="inductor")
    out = []
    f(x, k)
    k = 2.0
    out.append(f(x, k))
    return out
