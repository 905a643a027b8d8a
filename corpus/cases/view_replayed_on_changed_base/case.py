import torch


def scenario(compile, device):
    def fn(x):
        y = x * 2
        row = y[0]
        y.t_()
        return row * 2

    x = torch.ones(2, 2, device=device, requires_grad=True)
    compile(fn, backend="aot_eager")(x).sum().backward()
    return x.grad
