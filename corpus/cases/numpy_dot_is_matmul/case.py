import numpy as np
import torch


def scenario(compile, device):
    weight = torch.arange(6.0, device=device).view(2, 3)
    batch = torch.arange(24.0, device=device).view(2, 3, 4)

    def fn(weight, batch):
        return torch.from_numpy(np.dot(weight.cpu().numpy(), batch.cpu().numpy()))

    return compile(fn, backend="eager")(weight, batch)
