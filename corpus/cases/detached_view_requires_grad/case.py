import torch


def scenario(compile, device):
    def fn(x):
        y = x * 2
        return y, y.detach()[0]

    x = torch.ones(2, 3, device=device, requires_grad=True)
    y, row = compile(fn, backend="aot_eager_decomp_partition")(x)
    return row.requires_grad
