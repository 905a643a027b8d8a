import torch


def scenario(compile, device):
    def fn(x, residual):
        return x + x.sin() if residual else x.sin()

    f = compile(fn, backend="eager")
    x = torch.randn(4, device=device)
    return [f(x, True), f(x, False)]
