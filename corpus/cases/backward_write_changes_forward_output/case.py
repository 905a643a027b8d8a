import torch


class Square(torch.autograd.Function):
    @staticmethod
    def forward(ctx, v):
        ctx.save_for_backward(v)
        return v * v

    @staticmethod
    def backward(ctx, grad):
        return ctx.saved_tensors[0].mul_(2) * grad


def scenario(compile, device):
    def fn(x):
        h = x + 1
        return h, Square.apply(h)

    return compile(fn, backend="aot_eager")(torch.ones(2, device=device, requires_grad=True))
