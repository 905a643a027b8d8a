import torch


def scenario(compile, device):
    a = torch.arange(19.0 * 21, device=device).view(19, 21) % 3
    b = torch.arange(21.0 * 17, device=device).view(21, 17) % 5

    def fn(a, b):
        return a @ b

    return compile(fn, backend="inductor", options={"force_shape_pad": True})(a, b)
