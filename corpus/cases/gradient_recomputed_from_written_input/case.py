import torch


def scenario(compile, device):
    def fn(x, target):
        y = x @ x
        loss = (y - target).square().sum() + (y @ y).sum()
        target.add_(1)
        return loss

    x = torch.arange(4.0, device=device).view(2, 2).requires_grad_()
    target = torch.ones(2, 2, device=device)
    compile(fn, backend="inductor")(x, target).backward()
    return x.grad
