import types

import torch
import torch.nn.functional as F
from torch import nn

FUZZ = {"winner": 5}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def with_weights(layer, seed, device, dtype=torch.float32):
    for number, (name, tensor) in enumerate(layer.state_dict().items()):
        if tensor.is_floating_point():
            values = small_values(tensor.shape, seed + number, "cpu") / 4 + ("bias" in name) / 64
            tensor.copy_(values.abs() + 0.5 if "running_var" in name else values)
    return layer.to(device, dtype)


@torch.library.custom_op("case::operator1", mutates_args=["v", "w"])
def operator1(v: torch.Tensor, w: torch.Tensor) -> None:
    w.mul_(2).add_(v.add_(1))


def make1():
    layer = nn.Linear(5, 5, bias=False)
    other = nn.Linear(5, 5)
    other.weight = layer.weight
    layer = nn.Sequential(layer, nn.SiLU(), other)
    return layer


class Packed1(torch.Tensor):
    @staticmethod
    def __new__(cls, codes, scale):
        like = dict(dtype=scale.dtype, device=scale.device)
        return torch.Tensor._make_wrapper_subclass(cls, codes.shape, codes.stride(), **like)

    def __init__(self, codes, scale):
        self.codes, self.scale = codes, scale

    def __repr__(self):
        return "packed"

    def __tensor_flatten__(self):
        return ["codes", "scale"], None

    @staticmethod
    def __tensor_unflatten__(parts, context, size, stride):
        return Packed1(parts["codes"], parts["scale"])

    @classmethod
    def __torch_dispatch__(cls, func, types, args, kwargs):
        if func.is_view:
            return cls(func(args[0].codes, *args[1:], **kwargs), args[0].scale)
        return func(*[a.codes * a.scale if isinstance(a, cls) else a for a in args], **kwargs)


class Packed2(torch.Tensor):
    @staticmethod
    def __new__(cls, codes, scale):
        like = dict(dtype=scale.dtype, device=scale.device)
        return torch.Tensor._make_wrapper_subclass(cls, codes.shape, codes.stride(), **like)

    def __init__(self, codes, scale):
        self.codes, self.scale = codes, scale

    def __repr__(self):
        return "packed"

    def __tensor_flatten__(self):
        return ["codes", "scale"], None

    @staticmethod
    def __tensor_unflatten__(parts, context, size, stride):
        return Packed2(parts["codes"], parts["scale"])

    @classmethod
    def __torch_dispatch__(cls, func, types, args, kwargs):
        if func.is_view:
            return cls(func(args[0].codes, *args[1:], **kwargs), args[0].scale)
        return func(*[a.codes * a.scale if isinstance(a, cls) else a for a in args], **kwargs)


def scenario(compile, device):
    x2 = small_values((3, 3, 2), 37, device, torch.bfloat16)
    x3 = small_values((3, 3, 2), 24, device, torch.bfloat16)
    x4 = small_values((3, 5), 68, device, torch.float16)
    layer1 = with_weights(make1(), 27, device, torch.float16).requires_grad_(False)
    packed1 = nn.Parameter(Packed1(small_values((4, 2), 89, device, torch.int8), torch.tensor(0.25, dtype=torch.bfloat16, device=device)), requires_grad=False)
    x5 = small_values((5,), 99, device, torch.int32)
    layer2 = with_weights(nn.Embedding(7, 3, max_norm=0.3), 66, device, torch.float16).requires_grad_(False)
    packed2 = nn.Parameter(Packed2(small_values((3, 2), 91, device, torch.int8), torch.tensor(0.25, dtype=torch.bfloat16, device=device)), requires_grad=False)

    def fn(x2, x3, x4, packed1, x5, packed2):
        operator1(x2[:1], x2[-1:])
        x2.chunk(2, -2)[0].fill_(-3.0)
        other = x2.detach() + 1
        x3.transpose_(0, -1)
        x3.data = other
        early = x3 * 3
        t1, t2 = x3 + 1, early
        t3 = layer1(x4)
        t4 = F.linear(t1, packed1)
        t5 = layer2(x5.long() % 7)
        t6 = F.linear(t1, packed2)
        torch._dynamo.graph_break()
        return t2, t3, t4, t5, t6

    f = compile(fn, backend="inductor")

    def run():
        t2, t3, t4, t5, t6 = f(x2, x3, x4, packed1, x5, packed2)
        seen1 = x2
        seen2 = x3
        seen3 = [kept.clone() for kept in layer2.state_dict().values()]
        seen4 = [x4, x5]
        return t2, t3, t4, t5, t6, seen1, seen2, seen3, seen4

    out = []
    out.append(run())
    x2 = small_values((3, 3, 2), 38, device, torch.bfloat16)
    x3 = small_values((3, 3, 2), 24, device, torch.bfloat16)
    x4 = small_values((3, 5), 69, device, torch.float16)
    x5 = small_values((5,), 100, device, torch.int32)
    out.append(run())
    return out
