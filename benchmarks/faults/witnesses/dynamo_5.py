import torch


def scenario(compile, device):
    def fn(x):
        *_, height, width = x.shape
        return x * height + width

    return compile(fn, backend="eager")(torch.randn(2, 3, 5, device=device))
