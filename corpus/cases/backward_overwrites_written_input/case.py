import torch


def scenario(compile, device):
    def fn(x, w):
        x[0] = 1
        return (x * w).sum()

    x = torch.arange(6.0, device=device).view(3, 2)
    w = torch.ones(3, 2, device=device, requires_grad=True)
    (compile(fn, backend="inductor")(x, w) * 2).backward()
    return x, w.grad
