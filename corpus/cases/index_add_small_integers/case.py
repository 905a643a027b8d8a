import torch


def scenario(compile, device):
    def fn(x, index, source):
        return x.index_add(0, index, source)

    x = torch.zeros(4, dtype=torch.int8, device=device)
    index = torch.tensor([0, 2, 2], device=device)
    return compile(fn, backend="inductor")(x, index, torch.ones_like(x[:3]))
