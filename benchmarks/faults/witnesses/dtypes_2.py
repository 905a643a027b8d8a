import torch


def scenario(compile, device):
    def fn(positions):
        return (positions - 50).amax(1)

    return compile(fn)(torch.arange(36, device=device).view(3, 12))
