import torch


def scenario(compile, device):
    def fn(x):
        x.t().masked_fill_(x.t() > 2, 0)
        x.view(-1).add_(1)

    x = torch.arange(6.0, device=device).view(2, 3)
    compile(fn, backend="aot_eager")(x)
    return x
