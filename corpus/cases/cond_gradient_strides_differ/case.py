import torch


def scenario(compile, device):
    def fn(x, w):
        return torch.cond(x.sum() > 0, lambda: x * 2, lambda: x * w)

    x = torch.ones(2, 3, device=device)
    w = torch.ones(3, 2, device=device).t().requires_grad_()
    return compile(fn, backend="aot_eager")(x, w)
