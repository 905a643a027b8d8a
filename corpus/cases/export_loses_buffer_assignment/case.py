import torch
from torch import nn

FUZZ = {"route": "export"}


class RunningSum(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", torch.zeros(2))

    def forward(self, x):
        self.total = self.total + x
        return self.total * 2


def scenario(compile, device):
    model = compile(nn.Sequential(RunningSum()).to(device))
    x = torch.ones(2, device=device)
    return model(x), model(x)
