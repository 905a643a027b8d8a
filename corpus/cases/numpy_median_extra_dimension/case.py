import numpy as np
import torch


def scenario(compile, device):
    x = torch.arange(5.0, device=device)

    def median(x):
        return torch.from_numpy(np.array(np.median(x.cpu().numpy())))

    return compile(median, backend="eager")(x)
