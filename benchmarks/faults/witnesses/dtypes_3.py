import torch


def scenario(compile, device):
    def fn(x, scale):
        return x * scale.sum()

    x = torch.randn(4, 6, device=device, dtype=torch.float16)
    return compile(fn)(x, torch.rand(3, device=device))
