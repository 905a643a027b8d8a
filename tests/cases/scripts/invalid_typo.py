import torch

torch.compile(lambda x: x + 1)(torch.onse(2))
