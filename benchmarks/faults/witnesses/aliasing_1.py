import torch


def scenario(compile, device):
    def fn(x, rows, values):
        return x[1:].index_put((rows,), values) * 2

    x = torch.randn(5, 4, device=device)
    rows = torch.tensor([0, 2], device=device)
    return [compile(fn)(x, rows, torch.randn(2, 4, device=device)), x]
