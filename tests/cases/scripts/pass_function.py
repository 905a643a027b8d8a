import torch

def f(x):
    return torch.sin(x) + 1

x = torch.randn(8)
print(torch.compile(f, backend="aot_eager")(x))
