import torch


def scenario(compile, device):
    mantissas = torch.tensor([1.5, 3.0], dtype=torch.float16, device=device)
    exponents = torch.tensor([2.0, 20.0], device=device)
    return compile(lambda x, n: torch.ldexp(x, n))(mantissas, exponents)
