import torch


def scenario(compile, device):
    def fn(logits, labels):
        return torch.full(logits.shape, 0.5, device=device).scatter(0, labels, 2.0) * logits

    logits = torch.ones(2, 3, 2, device=device, requires_grad=True)
    labels = torch.tensor([[[0, 1, 1], [1, 0, 0]]], device=device)
    return compile(fn)(logits, labels.mT)
