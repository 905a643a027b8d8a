import torch

x = torch.randn(4, device="cuda")
torch.cuda.current_stream()
torch.compile(lambda x: x * 2)(x)
