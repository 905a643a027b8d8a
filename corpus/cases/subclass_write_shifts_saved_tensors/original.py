import types

import torch
from torch import nn
from torch.utils._pytree import tree_map_only
from torch.utils._python_dispatch import return_and_correct_aliasing

FUZZ = {"winner": 4}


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


def make1():
    layer = nn.Linear(3, 3, bias=False)
    nn.utils.parametrizations.weight_norm(layer)
    return layer


def scenario(compile, device):
    x2 = Boxed1(small_values((2, 130, 3, 3), 50, device, torch.float16))
    x3 = Boxed1(small_values((2, 3, 3, 3), 79, device, torch.float16)).requires_grad_()
    x4 = Boxed1(small_values((), 78, device, torch.float16)).requires_grad_()
    layer1 = with_weights(make1(), 69, device, torch.float16)._apply(Boxed1)
    torch._dynamo.config.compiled_autograd = True
    backward1 = compile(torch.autograd.backward, backend="inductor")

    def fn(x2, x3, x4):
        x2[:, -16:122:3].copy_(x3)
        t1 = torch.reshape(x3, (2, 9, 3))
        t2 = t1[None]
        x2.sub_(x4)
        t3 = layer1(t1)
        return t2, t3

    f = compile(fn, backend="inductor", fullgraph=True, options={"triton.use_block_ptr": True})

    def run():
        t2, t3 = f(x2, x3, x4)
        backpropagate(t2, t3, x2, run=backward1)
        grad1, x3.grad = x3.grad, None
        grad2, x4.grad = x4.grad, None
        grad3 = [weight.grad for weight in layer1.parameters()]
        layer1.zero_grad()
        seen1 = x2
        seen2 = [x3, x4]
        return t2, t3, grad1, grad2, grad3, seen1, seen2

    out = []
    out.append(run())
    x2 = Boxed1(small_values((2, 130, 3, 3), 51, device, torch.float16))
    out.append(run())
    return out
