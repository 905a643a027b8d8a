import math

import torch
import torch.nn.functional as F

FUZZ = {"winner": 1}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def distinct_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/8 around zero, no two alike."""
    count = math.prod(shape)
    order = torch.randperm(count, generator=torch.Generator().manual_seed(seed))
    return ((order.reshape(shape) - count // 2) / 8).to(device, dtype)


def backpropagate(*results, **options):
    results = [result for result in results if getattr(result, "requires_grad", False)]
    grads = [small_values(r.shape, 0, r.device, r.dtype) + 0.25 for r in results]
    torch.autograd.backward(results, grads, **options)
    return grads


def scenario(compile, device):
    x2 = small_values((3, 3, 3, 3, 0), 45, device, torch.int64).repeat(2, 1, 1, 1, 1).chunk(2)[-1]
    x3 = small_values((3, 3, 3), 18, device).mT.contiguous().mT.requires_grad_()
    number1 = -1
    x4 = (small_values((3, 3, 3), 59, device) * 4 + 1).requires_grad_()
    x5 = distinct_values((3, 2), 10, device).requires_grad_()
    x6 = torch.tensor([6, 4], dtype=torch.int32, device=device).reshape((2,))
    x7 = (small_values((2,), 16, device) / 16 + 0.5).requires_grad_()
    number2 = 1
    x8 = small_values((3, 3, 3, 3), 61, device)
    x9 = small_values((3, 3, 3), 93, device, torch.int64).gt(0)
    number3 = 0
    x10 = small_values((3, 3), 65, device)
    number4 = 1
    number5 = 0.75

    def fn(x2, x3, number1, x4, x5, x6, x7, number2, x8, x9, number3, x10, number4, number5):
        t1 = x2.relu()
        t2 = (x3.abs() + 1).pow(number1)
        t3 = t2.hypot(x4)
        t4 = torch.cov(x5, correction=number2, fweights=x6, aweights=x7)
        t5 = torch.masked_fill(x8, x9, number3)
        t6 = (x10 * torch.ones((), dtype=x10.dtype, device=x10.device)) + number4
        t7 = t6[1]
        t8 = F.hardsigmoid(t4)
        t9 = t5.permute((2, 0, 3, 1))
        t10 = torch.arange(0, 2.1, number5, device=t9.device)
        return t1, t3, t7, t8, t10

    f = compile(fn, backend="inductor", fullgraph=True, dynamic=True)

    def run():
        t1, t3, t7, t8, t10 = f(x2, x3, number1, x4, x5, x6, x7, number2, x8, x9, number3, x10, number4, number5)
        backpropagate(t3, t8)
        grad1, x3.grad = x3.grad, None
        grad2, x4.grad = x4.grad, None
        grad3, x5.grad = x5.grad, None
        grad4, x7.grad = x7.grad, None
        seen1 = [x2, x3, x8, x9, x10]
        return t1, t3, t7, t8, t10, grad1, grad2, grad3, grad4, seen1

    out = []
    out.append(run())
    x2 = small_values((3, 3, 3, 3, 0), 46, device, torch.int64).repeat(2, 1, 1, 1, 1).chunk(2)[-1]
    x3 = small_values((3, 3, 3), 19, device).mT.contiguous().mT.requires_grad_()
    number1 = -1 - 2
    number2 = 1 + 1
    x8 = small_values((3, 3, 3, 3), 62, device)
    number3 = 0 - 1
    x10 = small_values((3, 3), 66, device)
    number4 = 1 + 2
    number5 = 0.75 / 2
    out.append(run())
    x2 = small_values((3, 3, 3, 3, 0), 47, device, torch.int64).repeat(2, 1, 1, 1, 1).chunk(2)[-1]
    x3 = small_values((3, 3, 3), 20, device).mT.contiguous().mT.requires_grad_()
    number1 = -1 - 1
    number2 = 1 - 1
    x8 = small_values((3, 3, 3, 3), 63, device)
    number3 = 0 + 2
    x10 = small_values((3, 3), 67, device)
    number4 = 1 - 1
    number5 = 0.75 * 2
    out.append(run())
    return out
