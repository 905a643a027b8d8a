import torch


def scenario(compile, device):
    def fn(x, row):
        x.add_(1)
        return row * 2

    x = torch.ones(2, 2, device=device)
    row = x[0]
    x.data = torch.full((2, 2), 5.0, device=device)
    return compile(fn, backend="aot_eager")(x, row), x, row
