import copy
import dataclasses
import functools

import torch

FUZZ = {"exact": True}


@dataclasses.dataclass(slots=True)
class Pair1:
    value: object
    count: int = 2


def make_scale1(gain):
    def scale(v):
        return v * gain

    return scale


def scale2(v: int, gain: int = 3, *, bias=1) -> int:
    return v * gain + bias


wrapped2 = functools.lru_cache(maxsize=8)(scale2)


def scenario(compile, device):
    x1 = (torch.arange(12, device=device) * 3 % 17 - 8).reshape(2, 6).div(2)

    def fn(x1):
        try:
            seen1 = copy.copy(Pair1(x1 + 1))
        except TypeError as error:
            seen1 = type(error).__name__
        scale1 = make_scale1(2)
        @functools.wraps(scale1)
        def wrapped1(*args, **kwargs):
            return scale1(*args, **kwargs) + 1
        seen2 = hasattr(wrapped1, "__name__")
        s1 = 2
        s2 = wrapped2(s1)
        t1 = x1 + torch.arange(s2 % 4 + 2, device=x1.device).sum()
        t2 = x1 + 9
        return seen1, seen2, t1, t2

    f = compile(fn, backend="eager", fullgraph=True)
    out = []
    torch._dynamo.maybe_mark_dynamic(x1, 1)
    out.append(f(x1))
    x1 = (torch.arange(14, device=device) * 3 % 17 - 8).reshape(2, 7).div(2)
    out.append(f(x1))
    x1 = (torch.arange(32, device=device) * 3 % 17 - 8).reshape(4, 8).div(2)
    out.append(f(x1))
    return out
