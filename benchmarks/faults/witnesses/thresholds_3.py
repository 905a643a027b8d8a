import torch


def scenario(compile, device):
    def fn(x):
        return torch.relu(x) + 1

    return compile(fn)(torch.randn(50, 99, device=device))
