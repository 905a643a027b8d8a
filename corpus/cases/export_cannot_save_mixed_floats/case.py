import torch

FUZZ = {"route": "export"}


def scenario(compile, device):
    def fn(x, step):
        return torch._foreach_add([x, x], [1.0, step.item()])

    return compile(fn)(torch.ones(2, device=device), torch.tensor(0.5, device=device))
