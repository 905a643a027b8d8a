import torch


class Tagged(torch.Tensor):
    unit = None


def scenario(compile, device):
    x = torch.ones(2, device=device).as_subclass(Tagged)
    x.unit = "metre"

    def fn(x):
        return x.contiguous()

    y = compile(fn, backend="eager")(x)
    return y.unit, y is x
