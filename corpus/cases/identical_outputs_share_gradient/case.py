import torch


class Reverse(torch.autograd.Function):
    @staticmethod
    def forward(ctx, v):
        return v.detach()

    @staticmethod
    def backward(ctx, grad):
        return -grad


def scenario(compile, device):
    def fn(x):
        features = x * 2
        return features, Reverse.apply(features)

    x = torch.arange(4.0, device=device, requires_grad=True)
    features, reversed_features = compile(fn, backend="inductor")(x)
    (features * 3 + reversed_features).sum().backward()
    return x.grad
