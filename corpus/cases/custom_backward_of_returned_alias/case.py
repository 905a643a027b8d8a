import torch


class Clip(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x

    @staticmethod
    def backward(ctx, grad):
        return grad.clamp(-1, 1)


def scenario(compile, device):
    def fn(x):
        y = x * 2
        return y, Clip.apply(y)

    x = torch.ones(2, device=device, requires_grad=True)
    y, clipped = compile(fn, backend="aot_eager")(x)
    (y + clipped * 5).sum().backward()
    return x.grad
