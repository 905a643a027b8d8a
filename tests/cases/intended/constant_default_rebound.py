"""A default that is a literal has no guard."""
import torch

torch._dynamo.config.skip_guards_on_constant_func_defaults = True  # the default up to 2.11


def scenario(compile, device):
    def add(t, k=1):
        return t + k

    f = compile(lambda x: add(x), backend="eager", fullgraph=True)
    x = torch.arange(3.0, device=device)
    out = [f(x)]
    add.__defaults__ = (9,)
    return out + [f(x)]
