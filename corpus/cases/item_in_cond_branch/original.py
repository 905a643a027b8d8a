import math

import numpy as np
import torch
import torch.nn.functional as F

FUZZ = {"winner": 1}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def backpropagate(*results, **options):
    results = [result for result in results if getattr(result, "requires_grad", False)]
    grads = [small_values(r.shape, 0, r.device, r.dtype) + 0.25 for r in results]
    torch.autograd.backward(results, grads, **options)
    return grads


def scenario(compile, device):
    x2 = small_values((6,), 56, device).requires_grad_()
    number1 = 1
    number2 = 3 + np.int64(0)
    torch._functorch.config.activation_memory_budget = 0.2

    def fn(x2, number1, number2):
        t1 = x2.logsumexp(-1, keepdim=True)
        t2, t3, t4 = t1 * math.acos(1 / number1), t1 * math.cosh(1 / 1), t1 * math.sinh(1 / 1)
        t5 = t4.mean(0)
        t6, t7 = torch.cond(x2.sum() > 0, lambda v: (F.relu(v).to(v.dtype) + 1, v.sum(0)), lambda v: (F.softplus(v.cos(), beta=number2).to(v.dtype) + 2, v.amax(0)), (x2.contiguous(),))
        return t1, t2, t3, t5, t6, t7

    f = compile(fn, backend="inductor", fullgraph=True, options={"padding_stride_threshold": 4})

    def run():
        t1, t2, t3, t5, t6, t7 = f(x2, number1, number2)
        backpropagate(t1, t2, t3, t5, t6, t7, retain_graph=True)
        backpropagate(t1, t2, t3, t5, t6, t7)
        grad1, x2.grad = x2.grad, None
        seen1 = [x2]
        return t1, t2, t3, t5, t6, t7, grad1, seen1

    out = []
    out.append(run())
    x2 = small_values((6,), 57, device).requires_grad_()
    number1 = 1 + 2
    number2 = 3 + 1 + np.int64(0)
    out.append(run())
    x2 = small_values((6,), 58, device).requires_grad_()
    number1 = 1 + 1
    number2 = 3 - 1 + np.int64(0)
    out.append(run())
    return out
