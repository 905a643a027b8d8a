import torch


def scenario(compile, device):
    def fn(x, tangent, weight, bias):
        return torch.func.jvp(lambda v: torch.addmm(bias, v, weight, beta=2.0), (x,), (tangent,))

    x = torch.arange(4.0).view(2, 2)
    return compile(fn, backend="aot_eager")(x, x + 1, x + 2, x[0] + 3)
