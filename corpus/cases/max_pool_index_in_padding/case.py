import torch
import torch.nn.functional as F


def scenario(compile, device):
    def fn(scores, valid):
        return F.max_pool1d(scores.masked_fill(~valid, -torch.inf), 3, 1, 1, return_indices=True)

    scores = torch.arange(4.0, device=device).view(1, 4)
    return compile(fn)(scores, scores > 1)
