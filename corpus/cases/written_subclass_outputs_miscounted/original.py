import types

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils._pytree import tree_map_only
from torch.utils._python_dispatch import return_and_correct_aliasing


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


def backpropagate(*results, run=torch.autograd.backward, **options):
    results = [result for result in results if getattr(result, "requires_grad", False)]
    grads = [small_values(r.shape, 0, r.device, r.dtype) + r.new_full((), 0.25) for r in results]
    run(results, grads, **options)
    return grads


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
    x2 = Boxed1(small_values((3, 3), 31, device).tile(2).chunk(2, -1)[-1])
    layer1 = with_weights(nn.Linear(3, 8), 11, device)._apply(Boxed1)

    def fn(x2):
        F.hardswish(x2, inplace=True)
        t1 = layer1(x2)
        torch._dynamo.graph_break()
        t2 = t1.unfold(-2, 1, 1)
        t3 = t2.sigmoid()
        t4 = F.silu(t3)
        t5 = t4.sum()
        return t2, t5

    f = compile(fn, backend="aot_eager_decomp_partition", dynamic=True)

    def run():
        t2, t5 = f(x2)
        backpropagate(t2, t5, retain_graph=True)
        backpropagate(t2, t5)
        seen1 = [leaf.grad.clone() for leaf in layer1.parameters() if leaf.grad is not None]
        seen2 = x2
        return t2, t5, seen1, seen2

    out = []
    out.append(run())
    x2 = Boxed1(small_values((7, 3), 32, device).tile(2).chunk(2, -1)[-1])
    out.append(run())
    x2 = Boxed1(small_values((4, 3), 33, device).tile(2).chunk(2, -1)[-1])
    out.append(run())
    return out
