import torch


def scenario(compile, device):
    def fn(x1):
        y = torch.ops.aten.any.dim(x1, -1, True)
        return y

    f = compile(fn, backend="inductor")
    out = []
    x1 = torch.tensor([False], dtype=torch.bool, device=device).to(torch.uint8)
    out.append([f(x1), x1])
    return out
