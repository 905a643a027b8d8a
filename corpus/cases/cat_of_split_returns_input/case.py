import torch


def scenario(compile, device):
    def fn(x):
        before = torch.cat(x.split([1, 3]))
        x.add_(1)
        return before

    return compile(fn)(torch.arange(4.0, device=device)).tolist()
