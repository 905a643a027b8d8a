import torch

def f(x):
    return x.erfc()

print(f(torch.ones(2)))
try:
    torch.compile(f)(torch.ones(2))
except Exception as error:
    print("failed:", type(error))
