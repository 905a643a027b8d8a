import torch


def scenario(compile, device):
    def fn(x, w):
        return torch.tanh(x @ w)

    x = torch.randn(4, 8, device=device)
    w = torch.randn(8, 6, device=device, requires_grad=True)
    y = compile(fn)(x, w)
    y.sum().backward()
    return [y, w.grad]
