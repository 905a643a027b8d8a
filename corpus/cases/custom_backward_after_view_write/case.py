import torch


class Clip(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x.clone()

    @staticmethod
    def backward(ctx, grad):
        return grad.clamp(-1, 1)


def scenario(compile, device):
    def fn(x):
        table = torch.zeros(2, 2, device=device)
        table[0][1] = x
        return Clip.apply(table) * 5

    x = torch.tensor(1.0, device=device, requires_grad=True)
    compile(fn, backend="eager")(x).sum().backward()
    return x.grad
