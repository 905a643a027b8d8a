import torch

FUZZ = {"blame": "arithmetic.integer-power number.int-argument"}


def scenario(compile, device):
    x = torch.ones(2, device=device)
    k = -5

    def fn(x, k):
        return x + ((-2) ** (k % 3))

    f = compile(fn, backend="eager")
    out = []
    f(x, k)
    k = 3
    out.append(f(x, k))
    return out
