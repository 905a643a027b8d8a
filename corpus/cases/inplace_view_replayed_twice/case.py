import torch


def scenario(compile, device):
    def fn(x):
        y = (x * 2).t_()
        return y, y[0]

    x = torch.tensor([[0.0, 1.0], [2.0, 3.0]], device=device, requires_grad=True)
    return compile(fn, backend="aot_eager")(x)
