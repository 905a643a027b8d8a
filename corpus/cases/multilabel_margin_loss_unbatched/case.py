import torch
import torch.nn.functional as F


def scenario(compile, device):
    def fn(scores, labels):
        return F.multilabel_margin_loss(scores, labels, reduction="none")

    return compile(fn)(torch.arange(3.0, device=device), torch.tensor([1, 1, 0], device=device))
