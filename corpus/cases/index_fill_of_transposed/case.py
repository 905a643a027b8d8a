import torch


def scenario(compile, device):
    x = torch.arange(6.0, device=device).view(2, 3).t()

    def fn(x, rows):
        return x.index_fill(0, rows, -1.0)

    return compile(fn, backend="inductor")(x, torch.tensor([1], device=device))
