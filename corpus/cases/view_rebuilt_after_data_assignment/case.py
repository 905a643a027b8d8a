import torch


def scenario(compile, device):
    def fn(x):
        old = x.select(0, 0)
        x.data = x.neg()
        return old

    return compile(fn, backend="aot_eager")(torch.ones(2, 2, device=device))
