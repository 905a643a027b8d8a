import torch


def scenario(compile, device):
    def fn(x):
        try:
            first, second, *rest = [x]
        except ValueError:
            return x + 1
        return x - 1

    return compile(fn, backend="eager")(torch.arange(3.0, device=device))
