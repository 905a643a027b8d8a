import functools

import torch
import torch.nn.functional as F
from torch.utils.checkpoint import checkpoint

FUZZ = {"winner": 4}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def backpropagate(*results):
    results = [result for result in results if getattr(result, "requires_grad", False)]
    grads = [small_values(r.shape, 0, r.device, r.dtype) + 0.25 for r in results]
    torch.autograd.backward(results, grads)


def scenario(compile, device):
    x2 = small_values((2, 5), 46, device, torch.float16)
    x3 = small_values((1,), 51, device, torch.float16).requires_grad_()
    x4 = small_values((8, 8), 49, device)
    x5 = small_values((8, 8), 19, device, torch.int64).abs().byte()
    x6 = small_values((8, 8), 61, device, torch.int64).abs().byte()

    def fn(x2, x3, x4, x5, x6):
        t1 = F.gelu(x2)
        t2 = t1.logsumexp(1)
        t3 = F.prelu(x2, x3)
        t4 = checkpoint(lambda v: v.relu(), t3, use_reentrant=False, context_fn=functools.partial(torch.utils.checkpoint.create_selective_checkpoint_contexts, [torch.ops.aten.sum.dim_IntList, torch.ops.aten.add.Tensor, torch.ops.aten.mm.default]))
        with torch.no_grad():
            t4.mT.add_(t2)
        with torch.no_grad():
            t4.transpose(-1, 0).add_(t2)
        t5 = x4.diagonal(2, 1, 0)
        t6 = torch.sum(x4)
        t7, t8, t9, t10 = torch.ops.prims.ge(x5, x6), torch.ops.prims.bitwise_or(x5, x6), torch.ops.prims.bitwise_and(x5, x6), torch.ops.prims.sign(x5)
        t11 = t5.sin()
        return t1, t3, t4, t6, t7, t8, t9, t10, t11

    f = compile(fn, backend="inductor")

    def run():
        t1, t3, t4, t6, t7, t8, t9, t10, t11 = f(x2, x3, x4, x5, x6)
        backpropagate(t3, t4)
        grad1, x3.grad = x3.grad, None
        seen1 = [x2]
        return t1, t3, t4, grad1, seen1, t6, t7, t8, t9, t10, t11

    out = []
    out.append(run())
    x2 = small_values((2, 5), 47, device, torch.float16)
    x4 = small_values((8, 8), 50, device)
    x5 = small_values((8, 8), 20, device, torch.int64).abs().byte()
    out.append(run())
    return out
