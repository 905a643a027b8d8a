import torch


def scenario(compile, device):
    def fn(x):
        def scale(v):
            return v * 2

        try:
            unit = scale.unit
        except AttributeError:
            unit = None
        return scale(x), unit

    return compile(fn, backend="eager")(torch.arange(3.0, device=device))
