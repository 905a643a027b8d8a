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
    x2 = Boxed1(small_values((8, 2), 29, device).mT.contiguous().mT)

    def fn(x2):
        t1 = x2.unsqueeze(2).expand((-1, -1, 3))
        t2 = x2.permute((-1, 0))
        t3 = t1[:, -2:2]
        t4 = F.interpolate(t3, scale_factor=(2.0,), mode="nearest")
        t5, t6, t7 = t4.split([5, 2, 1], -3)
        t8 = (t7.abs() + 0.5).pow(-2)
        t9 = torch.clone(t6)
        t6.chunk(2, -3)[1].mul_(t8)
        t10 = t7 * t9
        t11 = t9.reshape((8, 1, -1))
        t12 = t11.argmin(0, keepdim=True)
        return t1, t2, t3, t4, t5, t6, t7, t8, t9, t10, t11, t12

    f = compile(fn, backend="aot_eager_decomp_partition", fullgraph=True)

    def run():
        t1, t2, t3, t4, t5, t6, t7, t8, t9, t10, t11, t12 = f(x2)
        seen1 = [x2]
        return t1, t2, t3, t4, t5, t6, t7, t8, t9, t10, t11, t12, seen1

    out = []
    out.append(run())
    x2 = Boxed1(small_values((8, 2), 30, device).mT.contiguous().mT)
    out.append(run())
    return out
