import torch

FUZZ = {"route": "export"}


def scenario(compile, device):
    def forces(positions):
        return -torch.func.grad(lambda p: (p * p).sum())(positions)

    f = compile(forces)
    return f(torch.ones(2, device=device)), f(torch.arange(2.0, device=device))
