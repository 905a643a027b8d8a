import torch
import torch.nn.functional as F


def scenario(compile, device):
    def fn(x, weight):
        y = F.conv2d(x, weight)
        return y, y[..., :2]

    x = torch.arange(64.0, device=device).view(2, 2, 4, 4)
    weight = torch.ones(3, 2, 1, 1, device=device)
    with torch.no_grad(), torch._inductor.config.patch(freezing=True):
        return compile(fn)(x, weight)
