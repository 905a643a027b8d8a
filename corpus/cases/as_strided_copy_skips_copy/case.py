import torch


def scenario(compile, device):
    def fn(x):
        return torch.as_strided_copy(x.t().flatten(), (2,), (2,), 1)

    return compile(fn, backend="inductor")(torch.arange(12.0, device=device).view(4, 3))
