import torch


def scenario(compile, device):
    def fn(x, row, w):
        before = row * 2
        x.add_(w)
        return before, row * 3

    x = torch.ones(2, 2, device=device)
    w = torch.ones(2, 2, device=device, requires_grad=True)
    before, after = compile(fn, backend="aot_eager")(x, x[1], w)
    (after.sum() + x.sum()).backward()
    return w.grad
