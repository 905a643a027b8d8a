import torch


def scenario(compile, device):
    def fn(x, lengths):
        return x / lengths.sum()

    f, x = compile(fn, mode="reduce-overhead"), torch.ones(4, device=device)
    return [f(x, torch.tensor([n, 2])).clone() for n in range(5)]
