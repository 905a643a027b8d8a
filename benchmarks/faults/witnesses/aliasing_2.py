import torch


def scenario(compile, device):
    def fn(x):
        hidden = torch.tanh(x)
        return hidden, hidden.clone()

    return compile(fn)(torch.randn(4, 6, device=device))
