import torch

FUZZ = {"blame": "defined.in-trace identity.equality wrappers.compare"}


def scenario(compile, device):
    x = torch.ones(2, device=device)

    def fn(x):
        def wrapped(*args, **kwargs):
            pass
        t = x + 9
        return wrapped in [wrapped]

    return [compile(fn, backend="eager")(x)]
