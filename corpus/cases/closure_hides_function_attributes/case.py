import torch


def scenario(compile, device):
    def fn(x):
        def scale(v):
            return v * x

        return scale(x), hasattr(scale, "__module__")

    return compile(fn, backend="eager")(torch.arange(3.0, device=device))
