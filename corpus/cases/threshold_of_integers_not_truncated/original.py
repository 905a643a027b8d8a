import torch
import torch.nn.functional as F

FUZZ = {"winner": 3}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def backpropagate(*results):
    results = [result for result in results if getattr(result, "requires_grad", False)]
    grads = [small_values(r.shape, 0, r.device, r.dtype) + 0.25 for r in results]
    torch.autograd.backward(results, grads)


def scenario(compile, device):
    x2 = small_values((2, 8), 72, device).requires_grad_()
    x3 = small_values((2, 8), 53, device).requires_grad_()
    x4 = (small_values((8,), 61, device).abs() + 1)
    x5 = (small_values((8,), 55, device).abs() + 1)
    x6 = (small_values((2, 8), 55, device) / 16 + 0.5)
    x7 = (small_values((4,), 90, device, torch.int64) % 4 - 2)
    x8 = small_values((), 6, device)
    x9 = small_values((5, 5, 5), 89, device, torch.int64)

    def fn(x2, x3, x4, x5, x6, x7, x8, x9):
        t1 = torch.stack([x2, x3, x2 * 2], -3)
        t2 = torch.square(x2)
        t3 = F.binary_cross_entropy_with_logits(t2, x6, weight=x4, pos_weight=x5, reduction="none")
        t4 = torch.var(t3, 0)
        t5 = x3.index_put([x7], x8, accumulate=True)
        t6 = F.dropout(t5, 0.25)
        t7 = t5.argmin()
        t8 = F.threshold(x9, -8.076, -7.771)
        return t1, t3, t4, t6, t7, t8

    f = compile(fn, backend="inductor")

    def run():
        t1, t3, t4, t6, t7, t8 = f(x2, x3, x4, x5, x6, x7, x8, x9)
        backpropagate(t1, t3, t4, t6)
        grad1, x2.grad = x2.grad, None
        grad2, x3.grad = x3.grad, None
        seen1 = [x2, x3, x8]
        return t1, t3, t4, t6, t7, t8, grad1, grad2, seen1

    out = []
    out.append(run())
    x2 = small_values((2, 8), 73, device).requires_grad_()
    out.append(run())
    return out
