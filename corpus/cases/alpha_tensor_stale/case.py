import torch

FUZZ = {"blame": "as-scalar.alpha item.tensor-as-scalar value.needs-float64"}


def scenario(compile, device):
    x = torch.ones(2, device=device)
    level = torch.tensor((-2), dtype=torch.float64)

    def fn(x, level):
        return torch.add(x, 1, alpha=level)

    f = compile(fn, backend="inductor")
    out = []
    f(x, level)
    level = torch.tensor((2**-2), dtype=torch.float64)
    out.append(f(x, level))
    return out
