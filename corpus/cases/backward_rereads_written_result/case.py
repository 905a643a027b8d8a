import torch
import torch.nn.functional as F


def scenario(compile, device):
    def fn(x, weight, labels):
        logits = F.linear(x, weight)
        return F.cross_entropy(logits.view(-1, 3), labels), logits

    x = torch.arange(8.0, device=device).view(2, 2, 2) / 8
    weight = torch.arange(6.0, device=device).view(3, 2).requires_grad_()
    loss, logits = compile(fn)(x, weight, torch.tensor([0, 1, 2, 0], device=device))
    logits /= 0.5
    loss.backward()
    return weight.grad
