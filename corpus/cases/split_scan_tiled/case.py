import torch


def scenario(compile, device):
    def fn(x):
        return (x + 1).cumsum(-1)

    x = torch.arange(6 * 9000, device=device).remainder(3).float().view(3, 9000, 2)
    return compile(fn)(x.permute(2, 0, 1))
