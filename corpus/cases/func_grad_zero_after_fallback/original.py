import numpy as np
import torch
import torch.nn.functional as F

FUZZ = {"winner": 3}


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
    x2 = small_values((8, 6), 78, device).requires_grad_()
    number1 = 0
    number2 = 3 + np.int64(0)
    number3 = 0.75
    x3 = small_values((3, 3, 12, 3), 31, device).movedim(0, -1).contiguous().movedim(-1, 0)
    number4 = 7
    number5 = 1 + np.int64(0)
    x4 = (small_values((5,), 48, device, torch.int64) % 1)
    x5 = small_values((5, 6), 84, device).requires_grad_()
    x6 = small_values((3, 6, 12), 23, device).requires_grad_()
    x7 = small_values((9, 12), 90, device).requires_grad_()

    def fn(x2, number1, number2, number3, x3, number4, number5, x4, x5, x6, x7):
        t1 = x2.detach().topk(1, number1, largest=True).values
        t2 = torch.func.grad(lambda w: (torch.func.grad(lambda v: torch.linalg.vector_norm(v, number2, (1, 0)).sum(0, keepdim=True).square().sum())(w) * w).sum())(t1)
        t3 = t2.lerp(t1, number3)
        t4 = t3.amax(-2, True) + t3.max()
        t5 = F.interpolate(x3, size=(9, number4), mode="bicubic", align_corners=True)
        t6 = t5.flip(number5)
        t1.index_add_(0, x4, x5)
        t7 = t4.sum()
        t8 = F.linear(x6, x7)
        t9 = t1 / 3
        return t1, t3, t5, t6, t7, t8, t9

    f = compile(fn, backend="inductor", dynamic=True)

    def run():
        t1, t3, t5, t6, t7, t8, t9 = f(x2, number1, number2, number3, x3, number4, number5, x4, x5, x6, x7)
        backpropagate(t1, t8, t9)
        grad1, x2.grad = x2.grad, None
        grad2, x5.grad = x5.grad, None
        grad3, x6.grad = x6.grad, None
        grad4, x7.grad = x7.grad, None
        seen1 = [x2, x3, x5, x6, x7]
        return t1, t3, t5, t6, t7, t8, t9, grad1, grad2, grad3, grad4, seen1

    out = []
    out.append(run())
    x2 = small_values((8, 6), 79, device).requires_grad_()
    number1 = 0 + 1
    number2 = 3 + 1 + np.int64(0)
    number3 = 0.75 * 1.5
    x3 = small_values((3, 3, 12, 3), 32, device).movedim(0, -1).contiguous().movedim(-1, 0)
    number4 = 7 - 1
    number5 = 1 + 2 + np.int64(0)
    x5 = small_values((5, 1), 84, device).requires_grad_()
    x6 = small_values((3, 6, 12), 24, device).requires_grad_()
    out.append(run())
    x2 = small_values((8, 6), 80, device).requires_grad_()
    number1 = 0 - 1
    number2 = 3 + 2 + np.int64(0)
    number3 = 0.75 / 2
    x3 = small_values((3, 3, 12, 3), 33, device).movedim(0, -1).contiguous().movedim(-1, 0)
    number4 = 7 + 2
    number5 = 1 - 1 + np.int64(0)
    x5 = small_values((5, 1), 84, device).requires_grad_()
    x6 = small_values((3, 6, 12), 25, device).requires_grad_()
    out.append(run())
    return out
