import functools

import torch

FUZZ = {"blame": "defined.in-trace returned.annotations wrapper.proxy wrapper.wraps wrappers.return-function"}


def scenario(compile, device):
    x = torch.ones(2, device=device)

    def fn(x):
        def scale():
            pass
        @functools.wraps(scale)
        def outer(*args, **kwargs):
            pass
        return outer, x + 9

    def run():
        made, t = compile(fn, backend="eager")(x)
        return getattr(made, "__annotations__", None)

    return [run(), run()]
