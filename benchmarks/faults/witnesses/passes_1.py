import torch


def scenario(compile, device):
    def fn(logits):
        return torch.softmax(logits / 0.7, dim=-1)

    return compile(fn)(torch.randn(4, 10, device=device))
