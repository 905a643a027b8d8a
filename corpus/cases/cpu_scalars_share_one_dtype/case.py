import torch


def scenario(compile, device):
    def fn(x, ids, scale, seen):
        return x * scale * ((ids + seen) % 2)

    x, ids = torch.ones(4, device=device), torch.arange(4, device=device)
    f = compile(fn, mode="reduce-overhead")
    return f(x, ids, torch.tensor(0.5), torch.tensor(2**25 + 1)).clone()
