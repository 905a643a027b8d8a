import torch
import torch.nn.functional as F
from torch.utils.checkpoint import checkpoint

FUZZ = {"winner": 0}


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
    x2 = small_values((7, 4), 2, device).requires_grad_()
    x3 = small_values((2, 2), 8, device).requires_grad_()
    x4 = small_values((7, 7, 7), 64, device, torch.int64).mT.contiguous().mT
    x5 = small_values((7, 7, 7), 70, device, torch.int64)
    x6 = small_values((7, 7, 7), 25, device, torch.int64)
    x7 = small_values((4, 7), 61, device).requires_grad_()
    x8 = (small_values((4,), 41, device, torch.int64) % 3)
    x9 = (small_values((7, 7, 1), 99, device, torch.int64) % 5)
    x10 = small_values((7, 7, 1), 57, device, torch.int64).movedim(0, -1).contiguous().movedim(-1, 0)

    def fn(x2, x3, x4, x5, x6, x7, x8, x9, x10):
        t1 = torch.unbind(x2, -2)[-3]
        t2 = checkpoint(lambda v: v.reshape((2, -1)), t1, use_reentrant=False)
        t3 = t2[..., -4:2]
        t4 = F.dropout(t3, 0.1) + x3
        t5 = x3.detach()
        torch.maximum(x4, x5, out=x6)
        t6 = x7.clone(memory_format=torch.contiguous_format).as_strided((3, 3), (1, 5), 13)
        t7 = x7[..., 5:7:3]
        t8 = (lambda v: (10 ** (F.gelu(v, approximate="tanh") / 4)))(t7.repeat_interleave(x8, 0)).cumsum(0).sum(0)
        t9 = x6[..., -5:7]
        t10 = torch.scatter_add(t9, -1, x9, x10)
        t11 = t7.view((-1, 2, 1))
        t12, t13 = torch.cond(t11.sum() > 0, lambda v: (F.softshrink(v.pow(3.0), 1.5).to(v.dtype) + 1, v.sum(0)), lambda v: (F.relu6(v * 2).to(v.dtype) + 2, v.amax(0)), (t11.contiguous(),))
        return t1, t2, t3, t4, t5, t6, t8, t9, t10, t11, t12, t13

    f = compile(fn, backend="inductor", fullgraph=True)

    def run():
        t1, t2, t3, t4, t5, t6, t8, t9, t10, t11, t12, t13 = f(x2, x3, x4, x5, x6, x7, x8, x9, x10)
        backpropagate(t1, t2, t3, t4, t6, t8, t11, t12, t13, retain_graph=True)
        backpropagate(t1, t2, t3, t4, t6, t8, t11, t12, t13)
        grad1, x2.grad = x2.grad, None
        grad2, x3.grad = x3.grad, None
        grad3, x7.grad = x7.grad, None
        seen1 = x6
        seen2 = [x2, x3, x4, x5, x7, x10]
        return t1, t2, t3, t4, t5, t6, t8, t9, t10, t11, t12, t13, grad1, grad2, grad3, seen1, seen2

    out = []
    out.append(run())
    x2 = small_values((7, 4), 3, device).requires_grad_()
    x6 = small_values((7, 7, 7), 26, device, torch.int64)
    x7 = small_values((4, 7), 62, device).requires_grad_()
    out.append(run())
    return out
