import torch
import torch.nn.functional as F


def scenario(compile, device):
    def fn(x, weight):
        hidden = F.linear(x, weight)
        return hidden, (hidden * 2).sin().sum()

    x = torch.arange(8.0, device=device).view(2, 2, 2) / 8
    weight = torch.eye(2, device=device).requires_grad_()
    hidden, penalty = compile(fn)(x, weight)
    hidden += x
    (hidden.sum() + penalty).backward()
    return weight.grad
