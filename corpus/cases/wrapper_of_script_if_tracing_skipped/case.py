import functools

import torch


def scenario(compile, device):
    inner = torch.jit.script_if_tracing(lambda v: v * 2)

    @functools.wraps(inner)
    def outer(v):
        return inner(v) + 1

    return compile(lambda x: outer(x), backend="eager")(torch.ones(2, device=device))
