"""An ordinary training script, for the steps in docs/debug-a-model.md."""

import argparse

import torch
from torch import nn

parser = argparse.ArgumentParser()
parser.add_argument("--width", type=int, default=256)
parser.add_argument("--steps", type=int, default=1000)
args = parser.parse_args()
device = "cuda" if torch.cuda.is_available() else "cpu"


class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.up, self.down = nn.Linear(width, 2 * width), nn.Linear(2 * width, width)
        self.act = nn.SiLU()

    def forward(self, x):
        hidden = self.act(self.up(self.norm(x)))
        return x + self.down(hidden)


model = nn.Sequential(Block(args.width), Block(args.width), nn.Linear(args.width, 10)).to(device)
optimizer = torch.optim.AdamW(model.parameters())
compiled = torch.compile(model)
for _ in range(args.steps):
    inputs = torch.randn(8, args.width, device=device)
    labels = torch.randint(10, (8,), device=device)
    nn.functional.cross_entropy(compiled(inputs), labels).backward()
    optimizer.step()
    optimizer.zero_grad()
