import torch
from torch import nn

FUZZ = {"route": "export"}


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("state", torch.zeros(2))

    def forward(self, x):
        hidden = self.state + x
        self.state.copy_(hidden)
        return hidden


def scenario(compile, device):
    step = compile(Recurrent().to(device))
    return torch.stack([step(x) for x in torch.ones(3, 2, device=device)])
