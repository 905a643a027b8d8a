import torch


class Tagged(torch.Tensor):
    pass


def scenario(compile, device):
    x = torch.ones(2, 3, device=device).as_subclass(Tagged)

    def fn(x):
        return x / x.shape[0]

    with torch.device(device):
        return compile(fn, backend="eager")(x)
