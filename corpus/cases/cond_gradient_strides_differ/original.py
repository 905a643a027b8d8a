import torch
import torch.nn.functional as F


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
    x2 = small_values((4, 9, 9), 51, device).mT.contiguous().mT.requires_grad_()
    x3 = small_values((), 97, device, torch.int32)
    x4 = (small_values((), 43, device) * 4 + 1)

    def fn(x2, x3, x4):
        t1 = x2 + -0.5
        t2 = torch.cond(t1.sum() > 0, lambda v: v.relu().clamp(max=x3).to(v.dtype) + 1, lambda v: F.silu(v.addcdiv(x2, x4, value=1.5)).to(v.dtype) + 2, (t1.contiguous(),))
        t3 = torch.flatten(x2, 1)
        t4 = t3.repeat_interleave(3, 0)
        t5 = torch.unbind(t4, 0)[-4]
        return t1, t2, t5

    f = compile(fn, backend="aot_eager_decomp_partition")

    def run():
        t1, t2, t5 = f(x2, x3, x4)
        backpropagate(t1, t2, t5)
        grad1, x2.grad = x2.grad, None
        seen1 = [x2, x3]
        return t1, t2, t5, grad1, seen1

    out = []
    out.append(run())
    x2 = small_values((4, 9, 9), 52, device).mT.contiguous().mT.requires_grad_()
    out.append(run())
    return out
