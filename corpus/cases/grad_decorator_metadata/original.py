import functools
import inspect

import torch

FUZZ = {"exact": True}


class Table1(dict):
    pass


class Scaler1(torch.nn.Module):
    gain = 2

    def forward(self, v):
        return v * self.gain


def scenario(compile, device):
    x1 = (torch.arange(0, device=device) * 3 % 17 - 8).reshape(3, 0).div(2)
    scale1 = Scaler1()

    def fn(x1):
        seen1 = list(Table1.fromkeys("ab", 2).items())
        @functools.wraps(scale1, updated=())
        def wrapped1(*args, **kwargs):
            return scale1(*args, **kwargs) + 1
        def plus_one1(inner):
            @functools.wraps(inner)
            def outer(*args, **kwargs):
                return inner(*args, **kwargs) + 1

            return outer
        wrapped2 = plus_one1(wrapped1)
        wrapped3 = torch.no_grad()(wrapped2)
        try:
            seen2 = inspect.unwrap(wrapped3) is wrapped3
        except (AttributeError, TypeError, ValueError) as error:
            seen2 = type(error).__name__
        t1 = x1 + 9
        return seen1, seen2, t1

    f = compile(fn, backend="eager", fullgraph=True)
    out = []
    out.append(f(x1))
    x1 = (torch.arange(4, device=device) * 5 % 17 - 8).reshape(4, 1).div(2)
    out.append(f(x1))
    x1 = (torch.arange(10, device=device) * 7 % 17 - 8).reshape(5, 2).div(2)
    out.append(f(x1))
    return out
