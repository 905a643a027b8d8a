import torch


def scenario(compile, device):
    def fn(x):
        a, b = x.split(2, -1)
        return a, b, b.ceil()

    x = torch.arange(16.0, device=device).view(2, 8)[:, :4].requires_grad_()
    out = compile(fn, backend="inductor")(x)
    torch.cat(out).sum().backward()
    return x.grad
