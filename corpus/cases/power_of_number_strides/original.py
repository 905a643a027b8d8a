import torch


def scenario(compile, device):
    x2 = (torch.arange(4, device=device)).reshape(1, 2, 2)

    def fn(x2):
        t1 = x2.permute((2, -3, -2))
        t2 = 2 ** (t1)
        return t2

    f = compile(fn, backend="inductor")
    out = []
    out.append(f(x2))
    return out
