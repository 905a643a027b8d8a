import types

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils._pytree import tree_map_only
from torch.utils._python_dispatch import return_and_correct_aliasing

FUZZ = {"winner": 4}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    generator = torch.Generator().manual_seed(seed)
    values = torch.randint(-8, 9, shape, generator=generator, device="cpu")
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def with_weights(layer, seed, device, dtype=torch.float32):
    for number, (name, tensor) in enumerate(layer.state_dict().items()):
        if tensor.is_floating_point():
            values = small_values(tensor.shape, seed + number, "cpu") / 4 + ("bias" in name) / 64
            tensor.copy_(values.abs() + 0.5 if "running_var" in name else values)
    return layer.to(device, dtype)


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


class Block1(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(16))
        self.register_buffer("state", torch.zeros((2, 12, 16)))

    def forward(self, v):
        self.state = self.state.roll(1, 0)
        v = v * (self.state + self.weight)
        v = v * self.state.clone()
        return v


def scenario(compile, device):
    x2 = Boxed1(small_values((5, 6, 6), 75, device))
    x3 = Boxed1(small_values((5,), 59, device, torch.int64))
    x4 = Boxed1((small_values((1,), 94, device, torch.int64) % 1))
    x5 = Boxed1(small_values((1,), 35, device, torch.int64))
    x6 = Boxed1(small_values((5, 6, 6), 99, device)[:1].expand(5, -1, -1))
    layer1 = with_weights(nn.RMSNorm(6, eps=0.25), 86, device).eval().requires_grad_(False)._apply(Boxed1)
    x7 = Boxed1(small_values((2, 12, 16), 6, device).movedim(0, -1).contiguous().movedim(-1, 0))
    layer2 = with_weights(Block1(), 24, device).eval().requires_grad_(False)._apply(Boxed1)

    def fn(x2, x3, x4, x5, x6, x7):
        t1 = x2[:, 2]
        t2 = x3[1:-2:3]
        t3 = torch.scatter_add(t2, -1, x4, x5)
        t4 = x2.mean(0, keepdim=True, dtype=torch.float64)
        t5 = (t4 / 4).tan()
        t6 = F.hardswish(t5)
        t7 = F.hardtanh(t5, 0.5, 2.5)
        t8 = torch.where(x2 >= 1, x2, x6)
        t9 = t5.clone()
        t10 = layer1(t8)
        t11 = torch.func.functional_call(layer2, dict((name, w + 0.25) for name, w in layer2.named_parameters()), (x7,))
        return t1, t3, t4, t6, t7, t8, t9, t10, t11

    f = compile(fn, backend="inductor")

    def run():
        t1, t3, t4, t6, t7, t8, t9, t10, t11 = f(x2, x3, x4, x5, x6, x7)
        seen1 = [kept.clone() for kept in layer1.state_dict().values()]
        seen2 = [kept.clone() for kept in layer2.state_dict().values()]
        seen3 = [x2, x3, x5, x6, x7]
        return t1, t3, t4, t6, t7, t8, t9, t10, t11, seen1, seen2, seen3

    out = []
    out.append(run())
    x2 = Boxed1(small_values((5, 6, 6), 76, device))
    x3 = Boxed1(small_values((5,), 60, device, torch.int64))
    x4 = Boxed1((small_values((1,), 95, device, torch.int64) % 1))
    x7 = Boxed1(small_values((2, 12, 16), 7, device).movedim(0, -1).contiguous().movedim(-1, 0))
    out.append(run())
    return out
