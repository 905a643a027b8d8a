import torch
import torch.nn.functional as F


def scenario(compile, device):
    x = torch.arange(24.0, device=device).view(3, 2, 4)

    def fn(x):
        return F.interpolate(x.transpose(0, 1), scale_factor=2.0).view(2, -1)

    return compile(fn, backend="aot_eager")(x)
