import torch

FUZZ = {"blame": "aliasing"}


def scenario(compile, device):
    x = torch.arange(12, device=device).reshape(2, 6)

    def fn(x):
        t = x.movedim(0, -1) + 1
        return t.movedim(0, -1), t.movedim(0, -1).movedim(0, -1).movedim(0, -1)

    return [compile(fn, backend="inductor")(x)]
