import torch


def scenario(compile, device):
    def fn(x):
        clean = x * 2
        return clean, clean.detach()

    clean, leaf = compile(fn)(torch.arange(3.0, device=device))
    leaf.requires_grad_()
    (leaf * clean).sum().backward()
    return leaf.grad
