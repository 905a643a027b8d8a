import torch


def scenario(compile, device):
    def fn(x, step):
        return x * step, step + 1

    y, step = compile(fn, mode="reduce-overhead")(torch.ones(4, device=device), torch.tensor(3.0))
    return y.clone(), step.clone()
