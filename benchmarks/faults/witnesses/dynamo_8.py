import torch


def scenario(compile, device):
    def fn(x, skips):
        return x + skips.pop()

    skips = [torch.randn(4, device=device) for _ in range(2)]
    return [compile(fn, backend="eager")(torch.randn(4, device=device), skips), skips]
