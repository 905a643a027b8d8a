import torch
from torch import nn

FUZZ = {"route": "export", "strict": True}


class Scaled(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.tensor([2.0, 3.0]))

    def forward(self, x):
        return x * self.weight.data


def scenario(compile, device):
    return compile(Scaled().to(device))(torch.ones(2, device=device))
