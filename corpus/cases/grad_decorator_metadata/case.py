import inspect

import torch

FUZZ = {"blame": "defined.in-trace question.unwrap wrapper.grad-mode wrappers.ask"}


def scale():
    pass


def scenario(compile, device):
    x = torch.ones(2, device=device)

    def fn(x):
        wrapped = torch.no_grad()(scale)
        t = x + 9
        return inspect.unwrap(wrapped) is wrapped

    return [compile(fn, backend="eager")(x)]
