import numpy as np
import torch


def scenario(compile, device):
    lengths = torch.full((4,), 20000, dtype=torch.int16, device=device)

    def offsets(lengths):
        return torch.from_numpy(np.cumsum(lengths.cpu().numpy())).long()

    return compile(offsets, backend="eager")(lengths)
