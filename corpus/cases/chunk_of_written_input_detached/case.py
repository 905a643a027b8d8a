import torch


def scenario(compile, device):
    def fn(x, w):
        x.add_(w)
        return x.chunk(2)

    x = torch.zeros(4, device=device)
    w = torch.ones(4, device=device, requires_grad=True)
    return compile(fn, backend="aot_eager")(x, w), x
