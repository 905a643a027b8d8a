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
        with torch.no_grad():
            x.clamp_(-1, 1)
        return Reverse.apply(x)

    x = torch.arange(4.0, device=device, requires_grad=True)
    return compile(fn, backend="aot_eager")(x), x
