import torch


def scenario(compile, device):
    def fn(x):
        return torch.cond(x.sum() > 0, lambda v: v.sin(), lambda v: v.cos(), (x * 2,))

    return compile(fn, backend="inductor")(torch.ones(2, 1025, device=device))
