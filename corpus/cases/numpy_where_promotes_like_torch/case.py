import numpy as np
import torch


def scenario(compile, device):
    times = 1_700_000_000 + torch.arange(4, device=device)

    def intervals(times):
        times = times.cpu().numpy()
        known = np.where(times > 0, times, np.nan)
        return torch.from_numpy(np.diff(known)).float()

    return compile(intervals, backend="eager")(times)
