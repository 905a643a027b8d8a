import torch
from torch import nn

FUZZ = {"route": "export"}


class Quantized(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("codes", torch.zeros(2, dtype=torch.int8))

    def forward(self, x):
        self.codes.copy_(x * 4)
        return self.codes / 4


def scenario(compile, device):
    return compile(Quantized().to(device))(torch.tensor([0.4, 1.2], device=device))
