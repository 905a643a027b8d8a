import numpy as np
import torch


def scenario(compile, device):
    image = torch.arange(24, device=device).reshape(2, 4, 3)

    def to_bgr(image):
        return torch.from_numpy(np.ascontiguousarray(image.cpu().numpy()[..., ::-1]))

    return compile(to_bgr, backend="eager")(image)
