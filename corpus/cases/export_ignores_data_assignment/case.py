import torch
from torch import nn

FUZZ = {"route": "export"}


class Scaled(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("scale", torch.ones(()))

    def forward(self, x):
        self.scale.data = x.abs().max()
        return x / self.scale


def scenario(compile, device):
    return compile(Scaled().to(device))(torch.tensor([1.0, 4.0], device=device))
