import torch


def scenario(compile, device):
    def fn(x):
        with torch.no_grad():
            with torch.no_grad():
                scale = x.abs().max()
            return x / scale

    return compile(fn, backend="eager")(torch.randn(4, device=device, requires_grad=True))
