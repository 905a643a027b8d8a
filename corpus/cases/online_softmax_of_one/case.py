import torch


def scenario(compile, device):
    def fn(x):
        return x.softmax(0)

    f = compile(fn, options={"unroll_reductions_threshold": 1})
    return f(torch.ones(1, 1, device=device))
