import torch


def scenario(compile, device):
    def fn(x):
        return torch.nn.functional.avg_pool3d(x, 2, ceil_mode=True)

    x = torch.ones(1, 1, 3, 3, 3, device=device, requires_grad=True)
    compile(fn, backend="inductor")(x).sum().backward()
    return x.grad
