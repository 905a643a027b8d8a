import torch

x = torch.randn(4, device="cuda")
torch.compile(lambda x: x * 2)(x)
