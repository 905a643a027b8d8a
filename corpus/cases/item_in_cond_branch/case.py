import torch


def scenario(compile, device):
    def fn(x, count):
        return torch.cond(x.sum() > 0, lambda v: v * count.item(), lambda v: v + 1, (x,))

    return compile(fn, backend="inductor", fullgraph=True)(torch.arange(3.0, device=device), torch.tensor(3, device=device))
