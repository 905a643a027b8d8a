import numpy as np
import torch


def scenario(compile, device):
    x = torch.tensor([-1.7, 0.6, 2.9], device=device)

    def whole_part(x):
        return torch.from_numpy(np.fix(x.cpu().numpy()))

    return compile(whole_part, backend="eager")(x)
