import torch


def scenario(compile, device):
    def fn(x, w, total):
        y = x * w
        total.add_(y.sum())
        return y.square().sum()

    f = compile(fn, backend="aot_eager")
    x = torch.arange(3.0, device=device)
    w = torch.ones(3, device=device, requires_grad=True)
    total = torch.zeros((), device=device)
    for _ in range(2):
        f(x, w, total).backward()
    return [w.grad, total]
