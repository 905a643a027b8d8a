import torch


def scenario(compile, device):
    def fn(x):
        x[0].fill_diagonal_(0)

    x = torch.ones(2, 3, 3, device=device)
    compile(fn, backend="aot_eager")(x)
    return x
