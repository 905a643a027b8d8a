import torch
import torch.nn.functional as F


class Tagged(torch.Tensor):
    pass


def scenario(compile, device):
    def fn(x):
        return F.hardswish(x * 2)

    return compile(fn, backend="eager")(torch.ones(2, device=device).as_subclass(Tagged))
