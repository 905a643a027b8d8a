import torch
from torch import nn


def scenario(compile, device):
    norm = nn.BatchNorm1d(4).to(device)
    x = torch.arange(40.0, device=device).view(2, 5, 4)

    def fn(x):
        y = norm(x.transpose(1, 2))
        if y.is_cpu:
            return y.view(2, -1)
        return y.reshape(2, -1)  # CUDA's kernel keeps the strides of its input

    return compile(fn, backend="eager")(x)
