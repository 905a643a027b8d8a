import copy
import math

import torch
import torch.nn.functional as F
from torch import nn

FUZZ = {"winner": 4}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def distinct_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/8 around zero, no two alike."""
    count = math.prod(shape)
    order = torch.randperm(count, generator=torch.Generator().manual_seed(seed))
    return ((order.reshape(shape) - count // 2) / 8).to(device, dtype)


def with_weights(layer, seed, device, dtype=torch.float32):
    for number, (name, tensor) in enumerate(layer.state_dict().items()):
        if tensor.is_floating_point():
            values = small_values(tensor.shape, seed + number, "cpu") / 4 + ("bias" in name) / 64
            tensor.copy_(values.abs() + 0.5 if "running_var" in name else values)
    return layer.to(device, dtype)


def backpropagate(*results, **options):
    results = [result for result in results if getattr(result, "requires_grad", False)]
    grads = [small_values(r.shape, 0, r.device, r.dtype) + 0.25 for r in results]
    torch.autograd.backward(results, grads, **options)
    return grads


@torch.compiler.nested_compile_region
def region1(v, w, gain):
    return F.gelu(v.cumsum(2)) + w * gain


def make1():
    layer = nn.Linear(6, 6)
    layer.register_forward_hook(lambda module, args, v: v.add_(module.weight[0]))
    return layer


def scenario(compile, device):
    x2 = small_values((3, 1, 3), 52, device).requires_grad_()
    x3 = small_values((3, 1, 3), 11, device).requires_grad_()
    x4 = small_values((3, 3, 1, 1), 97, device).requires_grad_()
    x5 = small_values((6, 1), 23, device).requires_grad_()
    x6 = small_values((6, 1), 58, device, torch.int64).gt(0)
    layer1 = with_weights(make1(), 76, device)
    x7 = distinct_values((3, 6, 3, 6), 52, device).requires_grad_()
    x8 = (small_values((3,), 9, device, torch.int64) * 2 % 27)
    x9 = small_values((6, 1, 2), 36, device).requires_grad_()
    x10 = small_values((3, 3, 1, 1), 3, device).requires_grad_()

    def fn(x2, x3, x4, x5, x6, x7, x8, x9, x10):
        t1 = region1(region1(x2, x2, 2) / 8, x3, 2)
        t2 = x3.reshape((3, 3, 1, 1))
        t3 = torch.vmap(lambda v: F.local_response_norm(torch.var(v, 2, correction=0.5, keepdim=True).mT, 2, 0.5, 1, 2), 0, -1)(x4)
        t4 = (lambda v: (F.softplus(F.softsign(v), beta=2) * 3))(x5.masked_select(x6)).flip(0)[1:].sum(0)
        t5 = layer1(x7)
        t6 = torch.func.vjp(lambda v: v.relu(), t5)[1](x7)[0]
        t6.reshape((27, 6, 1, 2)).index_put_([x8], x9, accumulate=True)
        t7 = torch.func.grad(lambda v: F.leaky_relu(v, 0.5).square().sum())(x10)
        t8 = t7.to(t7.dtype, copy=True) + 1
        t7.diagonal(0, -4, 2).mul_(t7.diagonal(0, -4, 2).cumsum(0))
        return t1, t2, t3, t4, t6, t7, t8

    f = compile(fn, backend="inductor", fullgraph=True, options={"unroll_reductions_threshold": 1})

    def run():
        t1, t2, t3, t4, t6, t7, t8 = f(x2, x3, x4, x5, x6, x7, x8, x9, x10)
        backpropagate(t1, t2, t3, t4, t6, t7, t8)
        grad1, x2.grad = x2.grad, None
        grad2, x3.grad = x3.grad, None
        grad3, x4.grad = x4.grad, None
        grad4, x5.grad = x5.grad, None
        grad5 = [weight.grad for weight in layer1.parameters()]
        layer1.zero_grad()
        grad6, x7.grad = x7.grad, None
        grad7, x9.grad = x9.grad, None
        grad8, x10.grad = x10.grad, None
        seen1 = [x2, x3, x4, x5, x6, x7, x9]
        return t1, t2, t3, t4, t6, t7, t8, grad1, grad2, grad3, grad4, grad5, grad6, grad7, grad8, seen1

    out = []
    out.append(run())
    x2 = small_values((3, 1, 3), 53, device).requires_grad_()
    x5 = small_values((6, 1), 24, device).requires_grad_()
    x7 = distinct_values((3, 6, 3, 6), 53, device).requires_grad_()
    out.append(run())
    x2 = small_values((3, 1, 3), 54, device).requires_grad_()
    x5 = small_values((6, 1), 25, device).requires_grad_()
    x7 = distinct_values((3, 6, 3, 6), 54, device).requires_grad_()
    out.append(run())
    return out
