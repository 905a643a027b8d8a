import torch


def scenario(compile, device):
    def fn(weight, transposed):
        with torch.no_grad():
            norm = transposed.norm()
            weight.div_(norm)
        return norm

    weight = torch.ones(2, 3, device=device, requires_grad=True)
    return compile(fn, backend="aot_eager")(weight, weight.t()), weight
