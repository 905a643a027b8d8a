import torch


def scenario(compile, device):
    def fn(x):
        return torch._foreach_sub([x], [x + 1], alpha=2)

    return compile(fn, backend="inductor")(torch.arange(3.0, device=device))
