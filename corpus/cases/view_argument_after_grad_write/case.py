import torch


def scenario(compile, device):
    def fn(x, row, w):
        x.add_(w)
        return row * 3

    x = torch.ones(2, 2, device=device)
    w = torch.ones(2, 2, device=device, requires_grad=True)
    return compile(fn, backend="eager")(x, x[1], w)
