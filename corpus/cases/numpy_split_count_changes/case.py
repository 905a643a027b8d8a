import numpy as np
import torch


def scenario(compile, device):
    x = torch.arange(8.0, device=device)

    def first_part(x, parts):
        return torch.from_numpy(np.array_split(x.cpu().numpy(), parts)[0].copy())

    compiled = compile(first_part, backend="eager")
    return [compiled(x, 2), compiled(x, 4)]
