import torch


class Tagged(torch.Tensor):
    pass


def scenario(compile, device):
    def fn(x):
        return x.sin()

    return compile(fn, backend="aot_eager")(torch.ones(3, device=device).as_subclass(Tagged))
