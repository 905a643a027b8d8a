import torch


def scenario(compile, device):
    def fn(x, index):
        y = x * 2
        return y, y[1:, :2].index_fill(0, index, -1.0)

    x = torch.arange(12.0, device=device).view(3, 4)
    return compile(fn)(x, torch.tensor([0], device=device))
