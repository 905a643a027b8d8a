import torch


def scenario(compile, device):
    x = torch.ones(2, device=device)
    k = 7

    def fn(x, k):
        return x[:1].expand(k % 5)[1:-1] + 1

    f = compile(fn, backend="inductor")
    f(x, k)
    k = 0
    f(x, k)
