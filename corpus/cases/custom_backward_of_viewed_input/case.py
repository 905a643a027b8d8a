import torch


class Reverse(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x.view_as(x)

    @staticmethod
    def backward(ctx, grad):
        return -grad


def scenario(compile, device):
    def fn(x):
        return Reverse.apply(x).flatten()

    x = torch.ones(2, 2, device=device, requires_grad=True)
    (compile(fn, backend="aot_eager")(x).sum() + x.sum()).backward()
    return x.grad
