import torch


def scenario(compile, device):
    def fn(a, b, average, w):
        a.add_(b.sum())
        with torch.no_grad():
            average.mul_(0.5)
        return w.view(2, 3) * 2

    x = torch.arange(4.0, device=device)
    average = torch.ones(5, device=device, requires_grad=True)
    w = torch.ones(6, device=device, requires_grad=True)
    compile(fn, backend="inductor")(x, x[2:], average, w).sum().backward()
    return x, average, w.grad
