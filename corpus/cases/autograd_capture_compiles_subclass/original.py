import types

import torch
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
    x2 = Boxed1(small_values((5, 2, 5, 5, 2), 71, device)).requires_grad_()
    x3 = Boxed1(small_values((1, 100), 15, device)).requires_grad_()
    x4 = Boxed1(small_values((3, 5, 5), 29, device))
    x5 = Boxed1(small_values((3, 3), 59, device, torch.int32))
    layer1 = with_weights(nn.Embedding(7, 3, max_norm=0.3), 39, device)._apply(Boxed1)
    x6 = Boxed1((small_values((2,), 17, device, torch.int64) % 2))
    x7 = Boxed1((small_values((7,), 41, device, torch.int64) % 15))
    x8 = Boxed1((small_values((7,), 24, device, torch.int64) % 10 - 5))
    x9 = Boxed1(small_values((7,), 29, device)).requires_grad_()
    layer2 = with_weights(nn.PReLU(5), 75, device).eval()._apply(Boxed1)
    torch._dynamo.config.compiled_autograd = True
    backward1 = compile(torch.autograd.backward, backend="aot_eager_decomp_partition")
    torch._functorch.config.activation_memory_budget = 0.0

    def fn(x2, x3, x4, x5, x6, x7, x8, x9):
        t1 = x2.flatten(1)
        t2 = t1 * x3
        inside = (x4 / 8) / 4 + 0.5
        t3, t4, t5, t6 = torch.ops.prims.tanh(inside), torch.ops.prims.neg(inside), torch.ops.prims.ndtri(inside), torch.ops.prims.sub(inside, 1 - inside)
        t7 = torch.permute(t5, (1, 0, 2))
        t8 = t7.contiguous()
        t9 = layer1(x5.long() % 7)
        t10 = t9[-3:3:2]
        t11 = torch.index_select(t10, 0, x6)
        t6.reshape((15, 5)).index_put_([x7, x8], x9, accumulate=True)
        t12 = layer2(t4)
        t13 = x9[-9:-5]
        t14 = t13 * -1.3 + x2
        return t2, t3, t6, t8, t11, t12, t14

    f = compile(fn, backend="aot_eager_decomp_partition", fullgraph=True)

    def run():
        t2, t3, t6, t8, t11, t12, t14 = f(x2, x3, x4, x5, x6, x7, x8, x9)
        seen1 = backpropagate(t2, t6, t11, t12, t14, run=backward1)
        grad1, x2.grad = x2.grad, None
        grad2, x3.grad = x3.grad, None
        grad3 = [weight.grad for weight in layer1.parameters()]
        layer1.zero_grad()
        grad4, x9.grad = x9.grad, None
        grad5 = [weight.grad for weight in layer2.parameters()]
        layer2.zero_grad()
        seen2 = [kept.clone() for kept in layer1.state_dict().values()]
        seen3 = [x2, x3, x4, x5, x9]
        return t2, t3, t6, t8, t11, t12, t14, seen1, grad1, grad2, grad3, grad4, grad5, seen2, seen3

    out = []
    out.append(run())
    x2 = Boxed1(small_values((5, 2, 5, 5, 2), 72, device)).requires_grad_()
    x4 = Boxed1(small_values((3, 5, 5), 30, device))
    x5 = Boxed1(small_values((3, 3), 60, device, torch.int32))
    x6 = Boxed1((small_values((2,), 18, device, torch.int64) % 2))
    out.append(run())
    x2 = Boxed1(small_values((5, 2, 5, 5, 2), 73, device)).requires_grad_()
    x4 = Boxed1(small_values((3, 5, 5), 31, device))
    x5 = Boxed1(small_values((3, 3), 61, device, torch.int32))
    x6 = Boxed1((small_values((2,), 19, device, torch.int64) % 2))
    out.append(run())
    return out
