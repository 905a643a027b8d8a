import collections
import functools

import torch

FUZZ = {"exact": True}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    generator = torch.Generator().manual_seed(seed)
    values = torch.randint(-8, 9, shape, generator=generator, device="cpu")
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def scale1(v):
    """Multiply by 2."""
    return v * 2


wrapped1 = torch.compiler.disable(lambda *args: scale1(*args), recursive=False)


class Scaler1:
    gain = 2

    def __new__(cls, v):
        return v * cls.gain


def scenario(compile, device):
    x1 = (torch.arange(32, device=device) * 5 % 17 - 8).reshape(4, 8).div(2).repeat_interleave(2, -1)[..., ::2]

    class Term1:
        def __init__(self, n):
            self.n = n

        def __add__(self, other):
            return NotImplemented

        def __radd__(self, other):
            return NotImplemented

    item1 = Term1(2)
    x2 = small_values((12, 1), 22, device, torch.float64).repeat_interleave(2, -1)[..., ::2]
    scale2 = Scaler1

    def fn(x1, item1, x2):
        t1 = wrapped1(x1)
        item2 = Term1(3)
        try:
            seen1 = item1 + item2
            seen1 = seen1, x1 + 1
        except TypeError as error:
            seen1 = type(error).__name__
        seen2 = tuple(collections.namedtuple("Pair", "a b")(t1 + 1, 2))
        t2 = x2.clone(memory_format=torch.contiguous_format).as_strided((2, 2), (4, 1))
        t3 = t2.to(torch.float16)
        @functools.wraps(scale2)
        def wrapped2(*args, **kwargs):
            return scale2(*args, **kwargs) + 1
        t4 = wrapped2(t3)
        return seen1, seen2, t4

    f = compile(fn, backend="eager")
    out = []
    out.append(f(x1, item1, x2))
    x1 = (torch.arange(32, device=device) * 3 % 17 - 8).reshape(4, 8).div(2).repeat_interleave(2, -1)[..., ::2]
    x2 = small_values((12, 1), 23, device, torch.float64).repeat_interleave(2, -1)[..., ::2]
    out.append(f(x1, item1, x2))
    x1 = (torch.arange(32, device=device) * 3 % 17 - 8).reshape(4, 8).div(2).repeat_interleave(2, -1)[..., ::2]
    x2 = small_values((12, 1), 24, device, torch.float64).repeat_interleave(2, -1)[..., ::2]
    out.append(f(x1, item1, x2))
    return out
