import torch


def scenario(compile, device):
    weight = torch.nn.Parameter(torch.ones(2, device=device))

    def fn(x):
        del weight.grad
        return (x * weight).sum()

    step = compile(fn, backend="eager")
    for _ in range(2):
        step(torch.ones(2, device=device)).backward()
    return weight.grad
