import torch


def scenario(compile, device):
    def fn(x, weights):
        return torch.cov(x, aweights=weights)

    x = torch.arange(6.0, device=device).reshape(2, 3)
    return compile(fn, backend="eager", dynamic=True)(x, torch.ones(3, device=device))
