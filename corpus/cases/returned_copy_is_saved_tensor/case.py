import torch
import torch.nn.functional as F


def scenario(compile, device):
    def fn(x, weight):
        hidden = F.linear(x, weight)
        return hidden.square().sum(), hidden.detach().clone()

    x = torch.arange(8.0, device=device).view(2, 2, 2) / 8
    weight = torch.eye(2, device=device).requires_grad_()
    loss, copy = compile(fn)(x, weight)
    copy.clamp_(max=0.25)
    loss.backward()
    return weight.grad
