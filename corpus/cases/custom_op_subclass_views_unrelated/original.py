import types

import torch
import torch.nn.functional as F
from torch.utils._pytree import tree_map_only
from torch.utils._python_dispatch import return_and_correct_aliasing

FUZZ = {"winner": 5}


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


@torch.library.custom_op("case::operator1", mutates_args=["v", "w"])
def operator1(v: torch.Tensor, w: torch.Tensor) -> None:
    w.mul_(2).add_(v.add_(1))


def scenario(compile, device):
    x2 = Boxed1(small_values((3, 0, 12, 9), 52, device, torch.float64))
    x3 = Boxed1(small_values((2, 2, 257), 10, device, torch.float64))
    x4 = Boxed1(small_values((2, 257), 82, device, torch.float64))
    x5 = Boxed1((small_values((2, 4), 7, device, torch.int64) % 2))
    x6 = Boxed1(small_values((4, 257), 13, device, torch.float64))
    x7 = Boxed1(small_values((4, 257), 56, device, torch.float64))

    def fn(x2, x3, x4, x5, x6, x7):
        t1 = x2.transpose(-2, 0)
        torch._dynamo.graph_break()
        t2 = F.interpolate(x3, size=(1,), mode="nearest")
        operator1(t2[:1], t2[-1:])
        t3 = t2.reshape((2, 1, 1, 2))
        t4 = F.embedding(x5, x4, scale_grad_by_freq=True)
        t5 = torch.log_softmax(t2, 0)
        t6 = F.layer_norm(t4, (4, 257), weight=x6, bias=x7, eps=2.0)
        t7, t8 = torch.square(x4).sum(-2), x4.sum(1)
        t9 = F.threshold(t7, 1, 0.5)
        t10 = torch.flatten(x3, 1)
        return t1, t2, t3, t5, t6, t8, t9, t10

    f = compile(fn, backend="inductor")

    def run():
        t1, t2, t3, t5, t6, t8, t9, t10 = f(x2, x3, x4, x5, x6, x7)
        seen1 = [x2, x3, x4]
        return t1, t2, t3, t5, t6, t8, t9, t10, seen1

    out = []
    out.append(run())
    x2 = Boxed1(small_values((3, 0, 12, 9), 53, device, torch.float64))
    x3 = Boxed1(small_values((2, 2, 257), 11, device, torch.float64))
    x4 = Boxed1(small_values((2, 257), 83, device, torch.float64))
    out.append(run())
    return out
