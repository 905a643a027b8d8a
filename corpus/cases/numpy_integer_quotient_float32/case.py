import numpy as np
import torch


def scenario(compile, device):
    milliseconds = 1_700_000_000 + torch.arange(4, device=device)

    def intervals(milliseconds):
        seconds = milliseconds.cpu().numpy() / 1000
        return torch.from_numpy(np.diff(seconds)).float()

    return compile(intervals, backend="eager")(milliseconds)
