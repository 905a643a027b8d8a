import torch

FUZZ = {"blame": "keyword parameter.kwargs parameter.varargs wrappers.bind"}


def bind(b, **extra):
    pass


def scenario(compile, device):
    x = torch.ones(2, device=device)

    def fn(x):
        t = x * 2
        try:
            seen = bind(5, b=9)
        except TypeError as error:
            seen = type(error).__name__
        return seen

    return [compile(fn, backend="eager")(x)]
