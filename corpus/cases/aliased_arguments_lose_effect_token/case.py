import torch


def scenario(compile, device):
    def fn(a, b, w):
        a.add_(1)
        return torch.linalg.inv(w) * b

    a = torch.ones(2, 2, device=device)
    w = torch.tensor([[2.0, 1.0], [1.0, 3.0]], device=device, requires_grad=True)
    return compile(fn, backend="aot_eager")(a, a.t(), w), a
