import torch

FUZZ = {"route": "export"}


def scenario(compile, device):
    def fn(x, direction, weight):
        return torch.func.jvp(lambda v: v + v @ weight, (x,), (direction,))[1]

    x, direction = torch.ones(1, 2, device=device), torch.ones(1, 2, device=device)
    return compile(fn)(x, direction, torch.ones(2, 2, device=device))
