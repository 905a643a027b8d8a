import types

import torch
import torch.nn.functional as F
from torch.utils._pytree import tree_map_only
from torch.utils._python_dispatch import return_and_correct_aliasing


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


class Boxed1(torch.Tensor):
    @staticmethod
    def __new__(cls, held, size=None, stride=None):
        size, stride = size or held.shape, stride or held.stride()
        like = dict(dtype=held.dtype, device=held.device, storage_offset=held.storage_offset())
        return torch.Tensor._make_wrapper_subclass(cls, size, stride, **like)

    def __init__(self, held, size=None, stride=None):
        self.held = held

    def __repr__(self):
        return "wrapper"

    def __tensor_flatten__(self):
        return ["held"], None

    @staticmethod
    def __tensor_unflatten__(parts, context, size, stride):
        return Boxed1(parts["held"], size, stride)

    @classmethod
    def __torch_dispatch__(cls, func, types, args, kwargs):
        plain, named = tree_map_only(cls, lambda t: t.held, (args, kwargs))
        result = tree_map_only(torch.Tensor, cls, func(*plain, **named))
        return return_and_correct_aliasing(func, args, kwargs, result)


def scenario(compile, device):
    x2 = Boxed1(small_values((7, 257), 8, device))
    x3 = Boxed1(small_values((7, 257), 51, device))
    x4 = Boxed1((small_values((257,), 94, device).abs() + 1))
    x5 = Boxed1((small_values((257,), 50, device).abs() + 1))
    x6 = Boxed1((small_values((7, 257), 88, device) / 16 + 0.5))
    x7 = Boxed1((small_values((6,), 12, device, torch.int64) * 17 % 257))
    x8 = Boxed1(small_values((2, 257, 7), 57, device))

    def fn(x2, x3, x4, x5, x6, x7, x8):
        x2.sub_(x3)
        t1 = F.binary_cross_entropy_with_logits(x2, x6, weight=x4, pos_weight=x5, reduction="none")
        t2 = torch.detach(t1).cummin(1).values
        t3 = t1.index_select(1, x7)
        t4 = x8.mT
        t5 = x8.unfold(-1, 3, 2)
        return t2, t3, t4, t5

    f = compile(fn, backend="aot_eager_decomp_partition")

    def run():
        t2, t3, t4, t5 = f(x2, x3, x4, x5, x6, x7, x8)
        seen1 = x2
        seen2 = [x3, x8]
        return t2, t3, t4, t5, seen1, seen2

    out = []
    out.append(run())
    x2 = Boxed1(small_values((7, 257), 9, device))
    x8 = Boxed1(small_values((2, 257, 7), 58, device).repeat(2, 1, 1).chunk(2)[-1])
    out.append(run())
    x2 = Boxed1(small_values((7, 257), 10, device))
    x8 = Boxed1(small_values((2, 257, 7), 59, device).repeat(2, 1, 1).chunk(2)[-1])
    out.append(run())
    return out
