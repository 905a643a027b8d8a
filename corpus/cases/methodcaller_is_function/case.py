import operator

import torch

FUZZ = {"blame": "defined.in-trace function.methodcaller wrappers.read-attribute"}


def scenario(compile, device):
    x = torch.ones(2, device=device)

    def fn(x):
        try:
            seen = operator.methodcaller("mul", 2).__name__
        except AttributeError as error:
            seen = type(error).__name__
        t = x + 9
        return seen

    return [compile(fn, backend="eager")(x)]
