import torch


def scenario(compile, device):
    def fn(x, tangent, bias):
        return torch.func.jvp(lambda v: torch.nn.functional.group_norm(v, 1, bias=bias), (x,), (tangent,))

    x = torch.arange(12.0, device=device).view(2, 2, 3)
    return compile(fn, backend="eager")(x, x.sin(), torch.ones(2, device=device))
