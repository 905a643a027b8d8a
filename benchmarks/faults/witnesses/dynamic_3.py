import torch


def scenario(compile, device):
    def fn(x, w, v):
        hidden = (w @ w) @ w
        return (x + hidden[0]).sin() @ v

    f = compile(fn)
    w, v = torch.randn(8, 8, device=device), torch.randn(8, 3, device=device)
    return [f(torch.randn(rows, 8, device=device), w, v) for rows in (4, 8, 12)]
