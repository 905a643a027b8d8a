import torch


def scenario(compile, device):
    def fn(x, w):
        hidden = x @ w
        return torch.relu(hidden) @ w * hidden

    return compile(fn)(torch.randn(6, 8, device=device), torch.randn(8, 8, device=device))
