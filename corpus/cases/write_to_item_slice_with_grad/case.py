import torch


def scenario(compile, device):
    def fn(x, counts):
        y = x * 2
        y[: counts[0].item()].mul_(3)
        return y

    x = torch.arange(4.0, device=device).requires_grad_()
    return compile(fn, backend="eager", fullgraph=True)(x, torch.tensor([2, 2], device=device))
