import torch


def scenario(compile, device):
    def fn(x):
        return torch.cat(x.unbind(0))

    return compile(fn, backend="inductor")(torch.arange(240.0, device=device).view(2, 120).t())
