import torch


class Tagged(torch.Tensor):
    pass


def scenario(compile, device):
    def fn(x):
        return x.unflatten(0, (2, 2))

    x = torch.arange(4.0, device=device).as_subclass(Tagged)
    return compile(fn, backend="eager")(x)
